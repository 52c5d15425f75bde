package parquet

import (
	"cmp"
	"context"

	"github.com/baler/baler/internal/schema"
)

// An audit reads each page of a File once. Damage is a *DamagedError, which a failed read never is.
type audit struct {
	file *File
	checker
	// checked has the row group and leaf of each chunk that is known to be sound.
	checked map[[2]int]bool
	batch   *schema.Batch
}

// Audit returns one that has checked only the footer.
func (f *File) Audit() Audit {
	return &audit{file: f, checked: map[[2]int]bool{}, batch: schema.NewBatch(f.def.Columns)}
}

func (a *audit) Read(group int, columns []int) (*schema.Batch, error) {
	a.batch.Truncate(0)
	a.batch.Rows = int(a.file.footer.RowGroups[group].NumRows)
	for _, column := range columns {
		if err := a.file.guard(func() error { return a.read(a.file, group, column, a.batch) }); err != nil {
			return nil, err
		}
		a.checked[[2]int{group, a.file.leafOf(column)}] = true
	}
	return a.batch, nil
}

func (a *audit) Finish(ctx context.Context) error {
	for group := range a.file.Groups() {
		for leaf := range a.file.columns {
			if a.checked[[2]int{group, leaf}] {
				continue
			}
			if err := cmp.Or(a.file.guard(func() error { return a.check(a.file, group, leaf) }), ctx.Err()); err != nil {
				return err
			}
		}
	}
	return nil
}
