package intake

import (
	"context"
	"errors"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/ingest"
	"github.com/baler/baler/internal/holdings"
	"github.com/baler/baler/internal/storage"
)

// A Rereader reads the very bytes of past readings into one spool. It serves until the table's columns change.
type Rereader struct {
	worker   *worker
	receipts []*buffer.Receipt
}

// NewRereader returns one that the caller must Discard.
func (in Intake) NewRereader() *Rereader {
	return &Rereader{worker: newWorker(in, Options{}).withSpool()}
}

var errChanged = errors.New("it has changed since it was found")

// Read reads a file that is now at some path, as a drop in the folder that it had at a past reading.
// Without rows it gives only the rejects.
func (r *Rereader) Read(ctx context.Context, at string, past holdings.Reading, again *buffer.Reread, rows bool) (*buffer.Receipt, error) {
	file, err := storage.In(ctx, r.worker.Landing).Open(at)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	receipt := &buffer.Receipt{Drop: past.Path, Origin: past, Reread: again}
	s := &sink{ctx: ctx, worker: r.worker, reading: &reading{receipt: receipt}, at: r.worker.Now(), rejectsOnly: !rows}
	if err := s.readFrom(ingest.DropIn(r.worker.Config.Input.Folders, past.Path), prefix{file, past.Size}, ingest.Mark{Line: past.Line}); err != nil {
		return nil, err
	}
	if string(receipt.Record.Source()) != past.Source {
		return nil, errChanged
	}
	if file.Size() > past.Size { // its last line was cut short then, and is whole now
		s.withdraw(receipt.Record.Resume[0], receipt.Record.Resume[2])
	}
	receipt.Rejects, receipt.Rounded = 0, 0 // they were counted the first time
	if err := s.spoolRejects(); err != nil {
		return nil, err
	}
	r.receipts = append(r.receipts, receipt)
	return receipt, nil
}

// Full reports whether enough has been read for a commit.
func (r *Rereader) Full() bool { return r.worker.spool.Size() >= r.worker.groupBytes() }

// Commit makes all that was read count.
func (r *Rereader) Commit() error {
	defer func() { r.receipts = nil }()
	return r.worker.Buffer.Commit([]*buffer.Spool{r.worker.spool}, r.receipts)
}

// Discard gives up what was not committed.
func (r *Rereader) Discard() { r.worker.spool.Discard() }
