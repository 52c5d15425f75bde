package feed

import (
	"cmp"
	"context"
	"slices"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/writer"
)

// A stranger is a file of baler's that no holding has.
type stranger struct {
	schema.File
	// home is the partition that it was written for.
	home schema.Hour
}

// absorbStrangers takes the rows of files that no holding has, such as one from a backup, through
// the buffer into the table. So an event that only they have is kept, and none stands twice.
func (m mender) absorbStrangers(ctx context.Context, partitions []schema.Hour) error {
	for _, p := range partitions {
		files := m.stock.strangers[p]
		delete(m.stock.strangers, p)
		blocked, err := m.holdsBack(p)
		if err == nil && !blocked {
			err = m.confine(p, m.absorb(ctx, p, files))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (m mender) absorb(ctx context.Context, p schema.Hour, files []stranger) error {
	var homes []schema.Hour
	for _, file := range files {
		homes = append(homes, file.home)
	}
	homes = slices.Compact(slices.Sorted(slices.Values(homes)))
	// The record must tell of what the partition lacks, in case the buffer is lost meanwhile.
	if err := cmp.Or(m.stock.record(), m.table.Renew(), m.buffer.Holdings().MakeWay(homes, nil)); err != nil {
		return err
	}
	for _, file := range files {
		if err := m.spoolFile(ctx, p, file); err != nil {
			return err
		}
		to, err := m.table.SetAside(p, file.Name)
		if err != nil {
			return err
		}
		m.log.Warn("a file is not among those that the partition should have; its rows are merged into them",
			"partition", m.def().Layout().Dir(p), "rows", file.Rows, "now_at", to)
	}
	return m.publishReread(ctx, m.near(homes))
}

// absorbedRows keeps a file's batches as small as a drop's.
const absorbedRows = 16 << 10

func (m mender) spoolFile(ctx context.Context, p schema.Hour, from stranger) error {
	spool := m.buffer.NewSpool()
	defer spool.Discard()
	receipt, batch := &buffer.Receipt{Reread: &buffer.Reread{Homes: []schema.Hour{from.home}}}, schema.NewBatch(m.def().Columns)
	landed := slices.Repeat([]schema.Hour{from.home}, absorbedRows)
	err := m.stock.files.use(p, from.Name, func(file *writer.File) error {
		for group := range file.Groups() {
			rows, err := file.Read(group)
			for row := 0; err == nil && row < rows.Rows; row++ {
				if batch.AppendRow(rows, row); batch.Rows == absorbedRows || row == rows.Rows-1 {
					err = cmp.Or(spool.AddRows(receipt, batch, landed, true), ctx.Err())
					batch.Truncate(0)
				}
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return m.buffer.Commit([]*buffer.Spool{spool}, []*buffer.Receipt{receipt})
}
