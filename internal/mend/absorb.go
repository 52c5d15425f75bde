package mend

import (
	"cmp"
	"context"
	"slices"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/internal/parquet"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/table"
)

// absorbStrangers takes the rows of files that no holding has, such as one from a backup, through
// the buffer into the table. So an event that only they have is kept, and none stands twice.
func (m *Mender) absorbStrangers(ctx context.Context, partitions []schema.Hour) error {
	for _, p := range partitions {
		files := m.Inventory.Strangers[p]
		delete(m.Inventory.Strangers, p)
		blocked, err := m.Flusher.HoldsBack(p)
		if err == nil && !blocked {
			err = m.Flusher.Confine(ctx, p, m.absorb(ctx, p, files))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (m *Mender) absorb(ctx context.Context, p schema.Hour, files []table.Stray) error {
	var homes []schema.Hour
	for _, file := range files {
		homes = append(homes, file.Home)
	}
	homes = slices.Compact(slices.Sorted(slices.Values(homes)))
	// The record must tell of what the partition lacks, in case the buffer is lost meanwhile.
	if err := cmp.Or(m.Inventory.Record(ctx), m.Inventory.Table.Renew(ctx), m.Inventory.Buffer.Holdings().MakeWay(homes, nil)); err != nil {
		return err
	}
	for _, file := range files {
		if err := m.spoolFile(ctx, p, file); err != nil {
			return err
		}
		to, err := m.Inventory.Table.SetAside(ctx, p, file.Name)
		if err != nil {
			return err
		}
		m.Inventory.Log.Warn("a file is not among those that the partition should have; its rows are merged into them",
			"partition", m.def().Layout().Dir(p), "rows", file.Rows, "now_at", to)
	}
	return m.publishReread(ctx, m.Near(homes))
}

// absorbedRows keeps a file's batches as small as a drop's.
const absorbedRows = 16 << 10

func (m *Mender) spoolFile(ctx context.Context, p schema.Hour, from table.Stray) error {
	spool := m.Inventory.Buffer.NewSpool()
	defer spool.Discard()
	receipt, batch := &buffer.Receipt{Reread: &buffer.Reread{Homes: []schema.Hour{from.Home}}}, schema.NewBatch(m.def().Columns)
	landed := slices.Repeat([]schema.Hour{from.Home}, absorbedRows)
	err := m.Inventory.Use(ctx, p, from.Name, func(file parquet.Reader) error {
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
	return m.Inventory.Buffer.Commit([]*buffer.Spool{spool}, []*buffer.Receipt{receipt})
}
