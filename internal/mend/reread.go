package mend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/ingest"
	"github.com/baler/baler/internal/holdings"
	"github.com/baler/baler/internal/intake"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/stage"
)

// readAgain takes some readings into the buffer once more, and routes them. It returns those
// that gave all that they once did.
func (m *Mender) readAgain(ctx context.Context, plan []*rereading) (paid []*rereading, err error) {
	// last has, for each partition, the place in the plan after which it gets nothing more.
	last := map[schema.Hour]int{}
	for i, r := range plan {
		for _, p := range r.Homes {
			last[p] = i
		}
	}
	if len(plan) == 0 {
		return paid, nil
	}
	reader := m.Intake.NewRereader()
	defer func() { reader.Discard() }()
	for i := 0; i < len(plan); i++ {
		r := plan[i]
		receipt, err := reader.Read(ctx, r.At, r.Reading, &r.Reread, !r.rejectsOnly)
		drift, drifted := errors.AsType[*ingest.NewColumnsError](err)
		switch {
		case ctx.Err() != nil || stage.Is[intake.SpoolError](err) || err != nil && !drifted && m.Intake.LandingIsDown():
			return nil, cmp.Or(ctx.Err(), err)
		case err != nil && !drifted && !errors.Is(err, fs.ErrNotExist):
			m.Inventory.Setbacks.Drops = cmp.Or(m.Inventory.Setbacks.Drops, fmt.Errorf("read %s again: %w", r.At, err))
		case err == nil && !r.rejectsOnly && !receipt.Record.Rejected && receipt.Rows() >= r.gave:
			paid = append(paid, r)
		}
		if !drifted && !reader.Full() && i < len(plan)-1 {
			continue
		}
		if err := reader.Commit(); err != nil {
			return nil, err
		}
		if drifted {
			if err := m.Intake.AddColumns(ctx, r.At, drift.Names); err != nil {
				return nil, err
			}
			reader, i = m.Intake.NewRereader(), i-1
			continue
		}
		complete := func(p schema.Hour) bool { at, mended := last[p]; return mended && at <= i && i < len(plan)-1 }
		if err := cmp.Or(m.publishReread(ctx, complete), m.Flusher.StoreRejects(ctx, 0)); err != nil {
			return nil, err
		}
	}
	return paid, nil
}

// A Lack is a drop of which a proof has not found all.
type Lack struct {
	Drop   string
	Record *buffer.Record
	// Rows is false if only its rejects are to be supplied.
	Rows bool
}

// Supply reads some drops once more, and flushes the partitions near some others, which are in order.
func (m *Mender) Supply(ctx context.Context, lacks []Lack, near []schema.Hour) error {
	var plan []*rereading
	for _, l := range lacks {
		plan = append(plan, &rereading{Found: &Found{ReadingOf(l.Drop, l.Record), l.Drop}, rejectsOnly: !l.Rows})
	}
	return m.Exclusive(func() error {
		if _, err := m.readAgain(ctx, plan); err != nil {
			return err
		}
		return m.publishReread(ctx, m.Near(near))
	})
}

// ReadingOf returns the reading that a record of the ledger stands for.
func ReadingOf(drop string, r *buffer.Record) holdings.Reading {
	return holdings.Reading{Source: string(r.Source()), Path: drop, Size: r.Size}
}
