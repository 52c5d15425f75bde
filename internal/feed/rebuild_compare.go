package feed

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/swap"
)

// Rebuilt is what a rebuild does to the rows of its range.
type Rebuilt struct {
	Range      schema.Range `json:"range"`
	Partitions int          `json:"partitions"`
	Before     int          `json:"rows_before"`
	After      int          `json:"rows_after"`
	// Going and Coming count the rows that leave or enter a partition, so one that moves is in both.
	Going  int `json:"rows_going"`
	Coming int `json:"rows_coming"`
	// GoneDrops were read, and have since been deleted, moved or overwritten.
	GoneDrops int `json:"gone_drops"`
	// SpoiledDrops give fewer rows than they did, since today's settings make rejects of some.
	SpoiledDrops int `json:"spoiled_drops,omitempty"`
	// LostEvents are going, and no drop has a copy of them. They tell of gone drops even if the state was lost.
	LostEvents int `json:"lost_events"`
	// Cleaned marks that input.after_publish took drops away, of which the state no longer knows.
	Cleaned bool `json:"cleaned_up"`
}

// NeedsForce reports whether the drops lack something that the partitions were made of.
func (r *Rebuilt) NeedsForce() bool {
	return r.GoneDrops > 0 || r.SpoiledDrops > 0 || r.LostEvents > 0 || r.Cleaned
}

// Lack says what they lack.
func (r *Rebuilt) Lack() string {
	var lacks []string
	if r.GoneDrops > 0 {
		lacks = append(lacks, english.Plural(r.GoneDrops, "drop that fed these partitions is", "drops that fed these partitions are")+" gone or overwritten")
	}
	if r.SpoiledDrops > 0 {
		lacks = append(lacks, "today's settings reject published rows of "+english.Plural(r.SpoiledDrops, "drop", ""))
	}
	if r.Cleaned {
		lacks = append(lacks, "input.after_publish has taken away drops that fed these partitions")
	}
	if r.LostEvents > 0 {
		lacks = append(lacks, english.Plural(r.LostEvents, "event is", "events are")+" in no drop that can be read")
	}
	return strings.Join(lacks, ", and ")
}

func (r *Rebuilt) refusal() error {
	if !r.NeedsForce() {
		return nil
	}
	return &config.Error{Problem: fmt.Sprintf("%s. The rebuild would take away %d of %d rows, and has taken none: put the drops or the settings back, or add --force", r.Lack(), r.Going, r.Before)}
}

// A change is the swap of one partition.
type change struct {
	swap.Swap
	loses, gains bool
}

// inSafeOrder takes an event out of one partition before it brings it into another. Only a
// partition that both loses and gains has to be absent for that.
func inSafeOrder(changes []change) (swaps []swap.Swap) {
	for _, gains := range []bool{false, true} {
		for _, c := range changes {
			if c.Vacate = c.loses && c.gains; c.gains == gains {
				swaps = append(swaps, c.Swap)
			}
		}
	}
	return swaps
}

// comparePartitions holds the keys of one partition at a time, and those that go.
func (b *rebuild) comparePartitions(ctx context.Context, remade *Feed) error {
	old, oldErr := b.buffer.Partitions(b.Range)
	fresh, err := remade.buffer.Partitions(b.Range)
	if err = cmp.Or(oldErr, err); err != nil {
		return err
	}
	if err := b.reviveRemoved(old, fresh); err != nil {
		return err
	}
	var hours []schema.Hour
	for _, p := range slices.Concat(old, fresh) {
		hours = append(hours, p.Hour)
	}
	slices.Sort(hours)
	for _, h := range slices.Compact(hours) {
		if err := b.comparePartition(h, remade); err != nil {
			return err
		}
		if err := b.giveWay(ctx); err != nil {
			return err
		}
	}
	slices.Sort(b.leaving)
	b.leaving = slices.Compact(b.leaving)
	for i := 0; i < len(fresh) && len(b.leaving) > 0; i++ {
		_, staying, err := remade.hashKeys(fresh[i].Hour)
		if err == nil {
			err = b.giveWay(ctx)
		}
		if err != nil {
			return err
		}
		b.leaving = slices.DeleteFunc(b.leaving, staying.has)
	}
	return nil
}

// reviveRemoved has the rebuild start over if it would give rows to a partition that was removed. That
// is restored first, or nothing would tell which events it loses, and which drops it lacks.
func (b *rebuild) reviveRemoved(old, fresh []*buffer.Partition) error {
	var revived []schema.Hour
	for _, p := range old {
		if p.Removed && p.InDebt && slices.ContainsFunc(fresh, func(f *buffer.Partition) bool { return f.Hour == p.Hour && f.Rows() > 0 }) {
			revived = append(revived, p.Hour)
		}
	}
	if len(revived) == 0 {
		return nil
	}
	return cmp.Or(b.buffer.Holdings().MakeDue(revived), errTableChanged)
}

func (b *rebuild) comparePartition(h schema.Hour, remade *Feed) error {
	old, before, oldErr := b.hashKeys(h)
	fresh, after, err := remade.hashKeys(h)
	if err = cmp.Or(oldErr, err); err != nil {
		return err
	}
	holding, err := remade.buffer.Holdings().Of(h)
	if err != nil {
		return err
	}
	b.outcome.Partitions, b.outcome.Holdings = append(b.outcome.Partitions, fresh), append(b.outcome.Holdings, holding)
	if len(before)+len(after) == 0 {
		return nil
	}
	staying := len(slices.DeleteFunc(slices.Clone(after), func(hash uint64) bool { return !before.has(hash) }))
	going, coming := slices.DeleteFunc(before, after.has), len(after)-staying
	b.leaving = append(b.leaving, going...)

	c := change{Swap: swap.Swap{Folder: b.def().Layout().Dir(h)}, loses: len(going) > 0, gains: coming > 0}
	for _, file := range old.Files {
		c.Replaces = append(c.Replaces, file.Name)
		delete(b.written, file.Name)
	}
	b.changes = append(b.changes, c)
	r := b.rebuilt
	r.Partitions, r.Before, r.After = r.Partitions+1, r.Before+old.Rows(), r.After+fresh.Rows()
	r.Going, r.Coming = r.Going+old.Rows()-staying, r.Coming+coming
	return nil
}

func (f *Feed) hashKeys(h schema.Hour) (*buffer.Partition, keyHashes, error) {
	p, err := f.buffer.Partition(h)
	if err != nil {
		return nil, nil, err
	}
	hashes, err := f.stock.files.hashKeys(p)
	return p, hashes, err
}
