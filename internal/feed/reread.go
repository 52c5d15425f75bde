package feed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/ingest"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
)

// readAgain takes some readings into the buffer once more, and routes them. It returns those
// that gave all that they once did.
func (m mender) readAgain(ctx context.Context, plan []*rereading) (paid []*rereading, err error) {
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
	in := &intake{Feed: m.Feed, source: m.landing}
	w := in.worker()
	defer func() { w.spool.Discard() }()
	var receipts []*buffer.Receipt
	for i := 0; i < len(plan); i++ {
		r := plan[i]
		receipt, err := w.reread(ctx, r)
		drift, drifted := errors.AsType[*ingest.NewColumnsError](err)
		switch {
		case ctx.Err() != nil || isA[spoolError](err) || err != nil && !drifted && m.landingIsDown():
			return nil, cmp.Or(ctx.Err(), err)
		case err != nil && !drifted && !errors.Is(err, fs.ErrNotExist):
			m.setbacks.drops = cmp.Or(m.setbacks.drops, fmt.Errorf("read %s again: %w", r.at, err))
		case err == nil:
			receipts = append(receipts, receipt)
			if !r.rejectsOnly && !receipt.Record.Rejected && receipt.Rows() >= r.gave {
				paid = append(paid, r)
			}
		}
		if !drifted && w.spool.Size() < in.groupBytes() && i < len(plan)-1 {
			continue
		}
		if err := m.buffer.Commit([]*buffer.Spool{w.spool}, receipts); err != nil {
			return nil, err
		}
		if receipts = nil; drifted {
			if err := m.addColumns(r.at, drift.Names); err != nil {
				return nil, err
			}
			w, i = in.worker(), i-1
			continue
		}
		complete := func(p schema.Hour) bool { at, mended := last[p]; return mended && at <= i && i < len(plan)-1 }
		if err := cmp.Or(m.publishReread(ctx, complete), m.storeRejects(0)); err != nil {
			return nil, err
		}
	}
	return paid, nil
}

var errChanged = errors.New("it has changed since it was found")

// reread reads the very bytes of a past reading, as a drop in the folder that it then had.
func (w *worker) reread(ctx context.Context, r *rereading) (*buffer.Receipt, error) {
	file, err := w.source.Open(r.at)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	receipt := &buffer.Receipt{Drop: r.Path, Origin: r.Reading, Reread: &r.Reread}
	s := &sink{ctx: ctx, worker: w, reading: &reading{receipt: receipt}, at: w.env.Now(), rejectsOnly: r.rejectsOnly}
	if err := s.readFrom(ingest.DropAt(r.Path), prefix{file, r.Size}, ingest.Mark{Line: r.Line}); err != nil {
		return nil, err
	}
	if string(receipt.Record.Source()) != r.Source {
		return nil, errChanged
	}
	if file.Size() > r.Size { // its last line was cut short then, and is whole now
		s.withdraw(receipt.Record.Resume[0], receipt.Record.Resume[2])
	}
	receipt.Rejects, receipt.Rounded = 0, 0 // they were counted the first time
	return receipt, s.spoolRejects()
}

// A prefix is the start of a file.
type prefix struct {
	storage.Reader
	size int64
}

func (p prefix) Size() int64 { return p.size }
