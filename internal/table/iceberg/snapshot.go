package iceberg

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	ice "github.com/apache/iceberg-go"
	icetable "github.com/apache/iceberg-go/table"
	"github.com/zeebo/xxh3"

	"github.com/baler/baler/internal/schema"
)

// A snapshot is the table's files at one time. With no Snapshot it is an empty table.
type snapshot struct {
	*icetable.Snapshot
	store *store
	// spec is the id of the partitioning that baler writes.
	spec int32
}

func (s snapshot) id() *int64 {
	if s.Snapshot == nil {
		return nil
	}
	return &s.SnapshotID
}

func (s snapshot) is(other snapshot) bool {
	if s.Snapshot == nil || other.Snapshot == nil {
		return s.Snapshot == other.Snapshot
	}
	return s.SnapshotID == other.SnapshotID
}

// manifests returns those that have live files.
func (s snapshot) manifests(ctx context.Context) ([]ice.ManifestFile, error) {
	if s.Snapshot == nil {
		return nil, nil
	}
	all, err := s.store.list(ctx, s.ManifestList)
	return slices.DeleteFunc(slices.Clone(all), func(m ice.ManifestFile) bool { return !m.HasAddedFiles() && !m.HasExistingFiles() }), err
}

// daysOf returns bounds on the dt of a manifest's files.
func (s snapshot) daysOf(m ice.ManifestFile) (first, last string) {
	if summaries := m.Partitions(); m.PartitionSpecID() == s.spec && len(summaries) > 0 && summaries[0].LowerBound != nil && summaries[0].UpperBound != nil {
		return string(*summaries[0].LowerBound), string(*summaries[0].UpperBound)
	}
	return schema.Always.From.Date(), schema.Always.To.Date()
}

func (s snapshot) mayHave(m ice.ManifestFile, within schema.Range) bool {
	first, last := s.daysOf(m)
	return first <= min(within.To, schema.Always.To).Date() && max(within.From, schema.Always.From).Date() <= last
}

// each visits the live files of the days that a range touches, and the delete files of other partitionings.
func (s snapshot) each(ctx context.Context, within schema.Range, visit func(entry)) error {
	manifests, err := s.manifests(ctx)
	for _, m := range manifests {
		if m.PartitionSpecID() != s.spec && m.ManifestContent() == ice.ManifestContentData {
			return refusal("%s has files of an earlier partition spec: have an engine rewrite them", s.store.fs)
		}
		if !s.mayHave(m, within) {
			continue
		}
		entries, err := s.store.entries(ctx, m)
		if err != nil {
			return err
		}
		for _, e := range entries {
			if e.spec != s.spec || within.From.Day() <= e.partition && e.partition <= within.To.Day()+23 {
				visit(e)
			}
		}
	}
	return err
}

// entries returns a partition's data files, and the delete files that may apply to them.
func (s snapshot) entries(ctx context.Context, p schema.Hour) (data, deletes []entry, err error) {
	if s.Snapshot == nil {
		return nil, nil, nil
	}
	day, err := remember(s.store.days, p.Date()+s.ManifestList, func() (day []entry, err error) {
		err = s.each(ctx, schema.Range{From: p, To: p}, func(e entry) { day = append(day, e) })
		return day, err
	})
	for _, e := range day {
		switch {
		case e.spec == s.spec && e.partition != p:
		case e.content == ice.EntryContentData:
			data = append(data, e)
		default:
			deletes = append(deletes, e)
		}
	}
	return data, deletes, err
}

// A file is a live data file as queries see it.
type file struct {
	// File's name changes with the deletes, so that it always stands for the same rows.
	schema.File
	entry entry
	// deleted are the positions of its deleted rows, in order, and deleters the locations of the files that say so.
	deleted  []int64
	deleters []string
	// frozen says why it must not be replaced, or is empty.
	frozen string
}

// files are in order of name.
func (s snapshot) files(ctx context.Context, p schema.Hour) (files []file, err error) {
	data, deletes, err := s.entries(ctx, p)
	for _, e := range data {
		f := file{File: schema.File{Name: path.Base(e.location), Size: e.size}, entry: e}
		if err := f.apply(ctx, s.store, deletes); err != nil {
			return nil, err
		}
		// Files in different folders can share a name, if they were not written for Iceberg.
		if len(f.deleted) > 0 || slices.ContainsFunc(data, func(other entry) bool { return other != e && path.Base(other.location) == f.Name }) {
			identity, _ := binary.Append([]byte(e.location), binary.LittleEndian, f.deleted) // any slice of numbers can be appended
			f.Name += fmt.Sprintf("~%016x", xxh3.Hash(identity))
		}
		f.Rows = int(e.rows) - len(f.deleted)
		files = append(files, f)
	}
	slices.SortFunc(files, func(a, b file) int { return strings.Compare(a.Name, b.Name) })
	return files, err
}

// apply follows Iceberg's rules on which deletes a data file has.
func (f *file) apply(ctx context.Context, store *store, deletes []entry) error {
	for _, d := range deletes {
		switch {
		case d.sequence < f.entry.sequence, d.content == ice.EntryContentEqDeletes && d.sequence == f.entry.sequence:
		case d.content == ice.EntryContentEqDeletes || !d.parquet:
			f.frozen = "baler applies only position deletes in Parquet, which " + path.Base(d.location) + " is not; have an engine rewrite the partition"
		default:
			positions, err := store.positions(ctx, d)
			if err != nil {
				return err
			}
			if own := positions[f.entry.location]; own != nil {
				f.deleted, f.deleters = append(f.deleted, own...), append(f.deleters, d.location)
			}
		}
	}
	slices.Sort(f.deleted)
	f.deleted = slices.Compact(f.deleted)
	return nil
}

// differences returns the partitions in which two snapshots have other rows or files, in order.
func differences(ctx context.Context, a, b snapshot) ([]schema.Hour, error) {
	ofA, errA := a.manifests(ctx)
	ofB, errB := b.manifests(ctx)
	if err := cmp.Or(errA, errB); err != nil {
		return nil, err
	}
	listings := map[string]int{}
	for _, m := range slices.Concat(ofA, ofB) {
		listings[m.FilePath()]++
	}
	candidates := map[schema.Hour]bool{}
	for _, m := range slices.Concat(ofA, ofB) {
		if listings[m.FilePath()] > 1 {
			continue
		}
		entries, err := a.store.entries(ctx, m)
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			if e.spec == a.spec && e.partition != nowhere {
				candidates[e.partition] = true
			}
		}
	}
	var differing []schema.Hour
	for _, p := range slices.Sorted(maps.Keys(candidates)) {
		inA, errA := a.files(ctx, p)
		inB, errB := b.files(ctx, p)
		if err := cmp.Or(errA, errB); err != nil {
			return nil, err
		}
		if !slices.EqualFunc(inA, inB, func(x, y file) bool { return x.Is(y.File) }) {
			differing = append(differing, p)
		}
	}
	return differing, nil
}
