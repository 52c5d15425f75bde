package writer

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/baler/baler/internal/parquet"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/table"
)

// Small files are merged once there are fanIn of them, none of which is more than an eighth of the
// result. So a row is written again only when that makes its file eight times as large.
const (
	fanIn  = 10
	growth = 8
)

// toTopUp returns the short files that the first new file is to replace, the smallest first.
func (p *Publisher) toTopUp(a Addition) []schema.File {
	size := float64(p.options.Size)
	short := slices.DeleteFunc(slices.Clone(a.Files), func(file schema.File) bool { return float64(file.Size) >= full*size })
	slices.SortStableFunc(short, func(a, b schema.File) int { return cmp.Compare(a.Size, b.Size) })
	if p.table.Def().Iceberg == nil { // a rename replaces only one file
		return short[:min(1, len(short))]
	}
	// The first fit files make at most one file together, and the first alike are worth merging before that is full.
	fit, alike, bytes, rows := 0, 0, 0.0, 0
	for _, file := range short {
		// Two files that are both too small always fit.
		if bytes+float64(file.Size) > nearFull*size && (fit > 1 || float64(file.Size) >= smallest*size) {
			break
		}
		fit, bytes, rows = fit+1, bytes+float64(file.Size), rows+file.Rows
		if fit >= fanIn && float64(growth*file.Size) <= bytes {
			alike = fit
		}
	}
	withFresh := bytes * float64(rows+a.Fresh) / float64(max(rows, 1))
	if a.Fresh > 0 && fit == len(short) && withFresh < full*size {
		return short[:alike]
	}
	return short[:fit]
}

// CanMerge reports whether several of a partition's files would fit into one, in a table that can merge them.
func (p *Publisher) CanMerge(files []schema.File) bool {
	return len(p.toTopUp(Addition{Files: files})) > 1
}

// Merge replaces as many of a partition's short files as fit into one. It reports whether it did.
func (p *Publisher) Merge(ctx context.Context, partition schema.Hour, files []schema.File, journal Journal) (merged bool, err error) {
	f := p.newFlush(ctx, partition)
	short := f.toTopUp(Addition{Files: files})
	if len(short) < 2 {
		return false, nil
	}
	d, carried, err := f.takeIn(short)
	defer d.discard()
	if err != nil || d == nil || len(d.replaces) < 2 || d.groups.Rows == 0 && carried == nil { // another writer may have deleted every row
		return false, err
	}
	if carried != nil {
		if err := d.addRows(carried); err != nil {
			return false, err
		}
	}
	return true, f.publish(d, journal)
}

// topUp builds the first file, of some short files and the first of the new rows.
func (f *flush) topUp(c *cursor, short []schema.File) (*draft, error) {
	d, carried, err := f.takeIn(short)
	switch {
	case err != nil:
		return d, err
	case d == nil:
		return f.cut(c, 1)
	}
	return d, f.fill(d, carried, c, float64(f.options.Size))
}

// takeIn starts a draft that replaces those of some short files that can be rewritten, and is nil if
// none can. It copies the row groups of the largest. The rest are encoded again, and so is a small last
// group, so that top-ups leave no trail of slivers. carried are the rows that are still to be added.
func (f *flush) takeIn(short []schema.File) (d *draft, carried []schema.Slice, err error) {
	var carriedBytes, carriedMemory int
	take := func(file schema.File, old parquet.Reader) (err error) {
		copied := 0
		if d == nil {
			if d, err = f.newDraft(); err != nil {
				return err
			}
			if own, is := old.(*parquet.File); is {
				f.encoding = f.encoding.Like(own)
				if copied = own.Groups(); own.GroupSize(copied-1) < groupBytes/2 {
					copied--
				}
			}
		}
		d.replaces = append(d.replaces, file.Name)
		err = d.copyGroups(old, copied)
		for group := copied; err == nil && group < old.Groups(); group++ {
			if carriedBytes >= groupBytes/2 || carriedMemory >= groupMemory/2 {
				if err := d.addRows(carried); err != nil {
					return err
				}
				carried, carriedBytes, carriedMemory = nil, 0, 0
			}
			var rows *schema.Batch
			if rows, err = old.Read(group); err == nil {
				carried = append(carried, schema.Slice{Batch: rows, To: rows.Rows})
				carriedBytes, carriedMemory = carriedBytes+int(file.Size)*rows.Rows/old.Rows(), carriedMemory+rows.Size()
			}
		}
		return cmp.Or(err, f.ctx.Err())
	}
	for _, file := range slices.Backward(short) {
		old, err := table.Open(f.ctx, f.table, f.partition, file.Name)
		if err != nil {
			return d, nil, err
		}
		if err = old.Rewritable(); err == nil {
			err = take(file, old)
		} else if errors.Is(err, parquet.ErrFrozen) {
			err = nil
		}
		if _ = old.Close(); err != nil {
			return d, nil, err
		}
	}
	return d, carried, nil
}
