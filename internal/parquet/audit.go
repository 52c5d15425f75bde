package parquet

import (
	"cmp"
	"context"

	"github.com/baler/baler/internal/schema"
)

// An Audit decodes some columns of a file and checks all of it, reading each page once. Damage is
// a *DamagedError, which a failed read never is. An Audit is for one goroutine.
type Audit struct {
	file *File
	checker
	// checked has the row group and column of each chunk that is known to be sound.
	checked map[[2]int]bool
	batch   *schema.Batch
}

// NewAudit returns one that has checked only the footer.
func NewAudit(f *File) *Audit {
	return &Audit{file: f, checked: map[[2]int]bool{}, batch: schema.NewBatch(f.def.Columns)}
}

// Read checks and decodes the given columns of a row group. The batch is valid until the next call.
func (a *Audit) Read(group int, columns []int) (*schema.Batch, error) {
	a.batch.Truncate(0)
	a.batch.Rows = int(a.file.footer.RowGroups[group].NumRows)
	for _, column := range columns {
		if err := a.file.guard(func() error { return a.read(a.file, group, column, a.batch) }); err != nil {
			return nil, err
		}
		a.checked[[2]int{group, column}] = true
	}
	return a.batch, nil
}

// Finish checks all that Read has not. If it returns nil, the file is sound as a whole.
func (a *Audit) Finish(ctx context.Context) error {
	for group := range a.file.Groups() {
		for column := range a.file.def.Columns {
			if a.checked[[2]int{group, column}] {
				continue
			}
			if err := cmp.Or(a.file.guard(func() error { return a.check(a.file, group, column) }), ctx.Err()); err != nil {
				return err
			}
		}
	}
	return nil
}
