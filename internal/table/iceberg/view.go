package iceberg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"path"
	"slices"
	"sync/atomic"

	ice "github.com/apache/iceberg-go"

	"github.com/baler/baler/internal/parquet"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/table"
)

// A view is a table.View.
type view struct {
	*Location
	def *schema.Table
	// state returns nil if there is no table.
	state func(context.Context) (*state, error)
	// A view is of the accepted snapshot, unless it showsCurrent. It then has the partitions in which the two differ.
	showsCurrent bool
	differing    []schema.Hour
	// deletedFrom remembers which partitions have a record of deleted events.
	deletedFrom atomic.Pointer[[]schema.Hour]
}

func (v *view) Def() *schema.Table { return v.def }

func (v *view) snapshot(ctx context.Context) (snapshot, error) {
	switch s, err := v.state(ctx); {
	case s == nil:
		return snapshot{}, err
	case v.showsCurrent:
		return s.current, nil
	default:
		return s.accepted, nil
	}
}

func (v *view) files(ctx context.Context, p schema.Hour) ([]file, error) {
	s, err := v.snapshot(ctx)
	if err != nil {
		return nil, err
	}
	return s.files(ctx, p)
}

// dataDir is where baler puts a partition's files.
func (v *view) dataDir(p schema.Hour) string { return path.Join(DataDir, v.def.Layout().Dir(p)) }

func (v *view) Partitions(ctx context.Context, within schema.Range) iter.Seq2[schema.Hour, error] {
	return func(yield func(schema.Hour, error) bool) {
		found, step := map[schema.Hour]bool{}, v.def.Layout().Step()
		s, err := v.snapshot(ctx)
		if err == nil {
			err = s.each(ctx, within, func(e entry) {
				if e.content == ice.EntryContentData && within.Overlaps(schema.Range{From: e.partition, To: e.partition + step - 1}) {
					found[e.partition] = true
				}
			})
		}
		if err != nil {
			yield(schema.Always.From, err)
			return
		}
		for _, p := range slices.Sorted(maps.Keys(found)) {
			if !yield(p, nil) {
				return
			}
		}
	}
}

// List has every partition exist. One that a commit has emptied is an amendment, and any other has lost its files.
func (v *view) List(ctx context.Context, p schema.Hour) (table.Listing, error) {
	files, err := v.files(ctx, p)
	found := table.Listing{Exists: true}
	for _, f := range files {
		found.Files = append(found.Files, f.File)
	}
	return found, err
}

// Locate takes a name that the snapshot lacks for that of a file which was put back.
func (v *view) Locate(ctx context.Context, p schema.Hour, name string) (parquet.Source, error) {
	s, stateErr := v.state(ctx)
	files, err := v.files(ctx, p)
	if err = cmp.Or(stateErr, err); err != nil || s == nil {
		return parquet.Source{}, cmp.Or(err, fs.ErrNotExist)
	}
	f := file{entry: entry{location: v.store.root + "/" + path.Join(v.dataDir(p), name), parquet: true}}
	if at := slices.IndexFunc(files, func(f file) bool { return f.Name == name }); at >= 0 {
		f = files[at]
	}
	return s.source(ctx, v.def, f)
}

// errUnreadable marks a file of the table that baler will never be able to read.
var errUnreadable = errors.New("have an engine rewrite it")

func (s *state) source(ctx context.Context, def *schema.Table, f file) (parquet.Source, error) {
	name, err := s.store.nameOf(f.entry.location)
	if err != nil {
		return parquet.Source{}, err
	}
	if !f.entry.parquet {
		return parquet.Source{}, fmt.Errorf("%s is not Parquet, which is all that baler reads: %w", f.entry.location, errUnreadable)
	}
	bound, _, err := s.bind(def)
	if err != nil {
		return parquet.Source{}, err
	}
	unknown := map[int]string{}
	for _, field := range s.unknownFields(bound) {
		parts, _ := ice.IndexByID(ice.NewSchema(0, field)) // it is part of a valid schema
		for id := range parts {
			unknown[id] = field.Name
		}
	}
	return parquet.Source{
		FS: storage.In(ctx, s.store.fs), Path: name, FieldIDs: bound.Iceberg.IDs, IDsByName: s.idsByName(), Unknown: unknown,
		Deleted: f.deleted, Frozen: f.frozen,
	}, nil
}

func (v *view) SetAside(context.Context, schema.Hour, string) (string, error) {
	return "", fmt.Errorf("a file of %s has to be set aside first, which an ordinary replay does", v)
}

// Amendments also has the partitions that a rollback has changed, though those differ from the holdings, and not from the accepted snapshot.
func (v *view) Amendments(ctx context.Context) (*table.Amendments, error) {
	s, err := v.state(ctx)
	if v.showsCurrent || !s.amended() {
		return nil, err
	}
	// A snapshot that baler cannot list must not be accepted, since no later commit would mend it.
	if err := s.current.each(ctx, schema.Never, func(entry) {}); err != nil {
		return nil, err
	}
	partitions, err := differences(ctx, s.accepted, s.current)
	if err == nil && !s.accepted.is(s.tagged) {
		var rolledBack []schema.Hour
		rolledBack, err = differences(ctx, s.tagged, s.current)
		partitions = slices.Compact(slices.Sorted(slices.Values(append(partitions, rolledBack...))))
	}
	if err != nil {
		return nil, err
	}
	after := &view{Location: v.Location, def: v.def, showsCurrent: true, differing: partitions}
	after.state = func(context.Context) (*state, error) { return s, nil }
	return &table.Amendments{Partitions: partitions, After: after}, nil
}
