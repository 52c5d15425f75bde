package spread

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/internal/holdings"
	"github.com/baler/baler/internal/parquet"
	"github.com/baler/baler/internal/pipeline"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/stage"
	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/table"
)

// commit gives the table a result's columns, files and holdings. The files come as one change.
func commit(ctx context.Context, s *pipeline.Stages, r *result, made *detail) error {
	if err := s.Intake.AddColumns(ctx, "of "+r.Partitions.Flags(), newColumns(s.Buffer.Table(), r.Table)); err != nil {
		return err
	}
	for _, barred := range made.Barred {
		if err := s.Inventory.Bar(ctx, barred.Partition, barred.Keys); err != nil {
			return err
		}
	}
	if err := restamp(s.Buffer, made); err != nil {
		return err
	}
	outcome := &buffer.Rebuild{Range: r.Partitions, Holdings: made.Holdings}
	for _, h := range made.Holdings {
		outcome.Partitions = append(outcome.Partitions, &buffer.Partition{Hour: h.Partition, Files: h.Files})
	}
	edits, err := adopt(ctx, s.Inventory.Table, r.depot, made.Holdings)
	if err != nil {
		return err
	}
	return s.Inventory.Remake(ctx, outcome, edits)
}

// restamp puts a result's readings after all that the state knows of, since a restore goes by their order and
// the workers' clocks say nothing of that.
func restamp(b *buffer.Buffer, made *detail) error {
	first, err := b.Holdings().Stamp(0)
	order := map[string]holdings.Stamp{}
	for i, drop := range slices.Concat(made.Own, made.Later) {
		order[drop.Path] = first + holdings.Stamp(i)
	}
	for _, h := range made.Holdings {
		h.Changed = first
		for _, share := range h.Shares {
			share.Order = order[share.Path]
		}
		slices.SortStableFunc(h.Shares, func(a, b *holdings.Share) int { return cmp.Compare(a.Order, b.Order) })
	}
	return err
}

// adopt takes over the files of some holdings, and checks that each reads back as the one that its holding names.
func adopt(ctx context.Context, t table.Format, from depot, made []*holdings.Holding) (edits []table.Edit, err error) {
	var names []string
	for _, h := range made {
		for _, file := range h.Files {
			names = append(names, from.nameOf(h.Partition, file.Name))
		}
	}
	staged, err := t.Adopt(ctx, from.Dir, names)
	var checks []func() error
	for rest, i := staged, 0; err == nil && i < len(made); i++ {
		edit := table.Edit{Partition: made[i].Partition, Gains: true, Add: make([]table.NewFile, len(made[i].Files))}
		for j, file := range made[i].Files {
			edit.Add[j], rest = table.NewFile{File: file, Staged: rest[0]}, rest[1:]
			checks = append(checks, func() error { return readBack(&edit.Add[j], edit.Partition) })
		}
		if len(edit.Add) > 0 {
			edits = append(edits, edit)
		}
	}
	if err == nil {
		err = storage.Together(t.Records(ctx), checks...)
	}
	for i := 0; err != nil && i < len(staged); i++ {
		t.Discard(staged[i])
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, parquet.ErrForeign) || stage.Is[*parquet.DamagedError](err) {
		return nil, incomplete
	}
	return edits, err
}

func readBack(f *table.NewFile, p schema.Hour) (err error) {
	if f.Read, err = parquet.OpenFile(f.Staged.FS, f.Staged.Path); err != nil {
		return err
	}
	defer f.Read.Close()
	if home, _ := f.Read.Partition(); home != p || f.Read.Name != f.Name || f.Read.Size() != f.Size || f.Read.Rows() != f.Rows {
		return incomplete
	}
	return nil
}

// isCommitted reports whether the table has a result's files, and no others in its partitions.
func isCommitted(b *buffer.Buffer, r *result) (bool, error) {
	files := 0
	for hour, made := range r.Files {
		p, err := b.Partition(hour)
		if files += len(made); err != nil || !slices.EqualFunc(p.Files, made, schema.File.Is) {
			return false, err
		}
	}
	return files > 0, nil
}
