package feed

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/baler/baler/buffer"
)

// A Summary is what a replay or a flush did.
type Summary struct {
	Feed  string `json:"feed"`
	Table string `json:"table"`
	buffer.Counts
	DuplicateShare float64 `json:"duplicate_share"`
	// Files are those written that still stand.
	Files FileSizes `json:"files"`
	// Thin means that the hours hold far less than a file, so that partition_by: [dt] would serve better.
	Thin bool `json:"thin"`
	// Unannounced counts the partitions that the metastore or on_publish has yet to hear of.
	Unannounced int `json:"unannounced_partitions"`
	// Unrestored counts the events of lost files that no drop could give back.
	Unrestored int `json:"unrestored"`
	// Losses are the Unrestored by partition. Accepted counts the events that were written off.
	Losses   []Loss    `json:"losses,omitempty"`
	Accepted int       `json:"accepted_loss,omitempty"`
	Blocked  []Blocked `json:"blocked_partitions,omitempty"`
	Seconds  float64   `json:"seconds"`
	// RejectLosses are as in Status. AcceptedRejects counts the rejects that were written off.
	RejectLosses    []RejectLoss `json:"reject_losses,omitempty"`
	AcceptedRejects int          `json:"accepted_rejects,omitempty"`

	// DryRun means that all this is only what would have been done. Planned are then the Files.
	DryRun  bool          `json:"dry_run,omitempty"`
	Planned []WrittenFile `json:"planned,omitempty"`
	Rebuilt *Rebuilt      `json:"rebuilt,omitempty"`

	written []WrittenFile
}

// A WrittenFile is one of a summary's files.
type WrittenFile struct {
	Partition string `json:"partition"`
	Bytes     int64  `json:"bytes"`
	Rows      int    `json:"rows"`
}

// FileSizes sum up some files, in bytes.
type FileSizes struct {
	Count    int   `json:"count"`
	Bytes    int64 `json:"bytes"`
	Smallest int64 `json:"smallest"`
	Median   int64 `json:"median"`
	Largest  int64 `json:"largest"`
}

func sumUp(sizes []int64) FileSizes {
	if len(sizes) == 0 {
		return FileSizes{}
	}
	slices.Sort(sizes)
	s := FileSizes{Count: len(sizes), Smallest: sizes[0], Median: sizes[len(sizes)/2], Largest: sizes[len(sizes)-1]}
	for _, size := range sizes {
		s.Bytes += size
	}
	return s
}

// summarize attempts work. It returns a summary too if only some drops were skipped.
func (f *Feed) summarize(work func() error) (*Summary, error) {
	start := f.env.Now()
	f.written = map[string]WrittenFile{}
	defer func() { f.written = nil }()
	var before buffer.Counts
	var stateID, tableID string
	err := f.attempt(func() (err error) {
		if stateID != f.buffer.ID() {
			stateID, tableID = f.buffer.ID(), f.tableID()
			if before, err = f.buffer.Counts(); err != nil {
				return err
			}
		}
		return work()
	})
	if err != nil && !isSkipped(err) {
		return nil, err
	}
	status, statusErr := f.Status()
	after, countErr := f.buffer.Counts()
	if err := cmp.Or(statusErr, countErr); err != nil {
		return nil, err
	}
	if tableID != f.tableID() {
		before = buffer.Counts{} // the accounts started again with the table
	}
	s := &Summary{
		Feed: f.cfg.Name, Table: f.cfg.Table, Counts: after.Since(before), Unannounced: status.Unannounced,
		Losses: status.Losses, Blocked: status.Blocked, RejectLosses: status.RejectLosses,
		Seconds: f.env.Now().Sub(start).Seconds(),
	}
	s.written = slices.SortedFunc(maps.Values(f.written), func(a, b WrittenFile) int {
		return cmp.Or(cmp.Compare(a.Partition, b.Partition), cmp.Compare(b.Bytes, a.Bytes))
	})
	var sizes []int64
	for _, file := range s.written {
		sizes = append(sizes, file.Bytes)
	}
	s.Files = sumUp(sizes)
	s.Buffered, s.DuplicateShare = status.Buffered, s.Counts.DuplicateShare()
	s.Thin = s.Files.Count > 2 && s.Files.Median < int64(f.cfg.Flush.Size)/4 && !f.def().Daily
	return s, err
}

func (f *Feed) tableID() string {
	if f.def() == nil {
		return ""
	}
	return f.def().ID
}

// Flush publishes all that is buffered, corrections included. A running sidecar first takes in
// what has landed, giving the newest drops time to settle.
func (f *Feed) Flush(ctx context.Context) (*Summary, error) {
	return f.summarize(func() error {
		var behind error // is no reason to hold back what is buffered
		if f.health.running {
			behind = f.catchUp(ctx)
		}
		if f.def() == nil || errors.Is(behind, buffer.ErrDamaged) || errors.Is(behind, buffer.ErrCommit) {
			return behind
		}
		if err := f.attach(ctx, noDrops); err != nil || f.table == nil {
			return err
		}
		if err := f.flushAll(ctx); err != nil {
			return err
		}
		return cmp.Or(f.finishPass(ctx, f.health.running && behind == nil), behind)
	})
}

// catchUp returns the failure of its last pass, drops that were skipped included.
func (f *Feed) catchUp(ctx context.Context) error {
	f.landing.Rescan()
	if f.passBetween(ctx) == nil && f.unsettled > 0 {
		select {
		case <-ctx.Done():
		case <-time.After(f.cfg.Input.Settle.Duration):
		}
		_ = f.passBetween(ctx)
	}
	return f.health.failure
}
