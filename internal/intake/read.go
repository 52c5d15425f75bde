package intake

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/ingest"
	"github.com/baler/baler/internal/rejects"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
)

// A worker reads one drop after another into its own spool.
type worker struct {
	Intake
	Options
	spool  *buffer.Spool
	reader *ingest.Reader
	table  *schema.Table
	// ahead opens the drops that read is given.
	ahead *storage.Ahead
}

func newWorker(in Intake, options Options) *worker {
	def := in.Buffer.Table()
	return &worker{Intake: in, Options: options, reader: ingest.NewReader(def, in.Config.Input), table: def}
}

// withSpool returns a worker that shares this one's reader, and has an empty spool.
func (w worker) withSpool() *worker {
	w.spool = w.Buffer.NewSpool()
	return &w
}

// A reading is the outcome of one drop. With no receipt and no error, the drop is gone or not complete.
type reading struct {
	receipt *buffer.Receipt
	// parts come before the receipt, if the drop was read in the parts in which it once grew.
	parts []*buffer.Receipt
	// unreadable is a failure of this drop alone; err is one that stops the intake.
	unreadable, err error
	// open marks a drop that its writer has not closed.
	open bool
	// wasCut marks a drop that has grown since a line with no newline was taken for a row.
	wasCut bool
	// mayCorrect marks other content under a name that has open rejects.
	mayCorrect bool

	rejects     int
	firstReject rejects.Entry
	missing     []string
}

// A SpoolError is a failure of the buffer, as against one of the landing area.
type SpoolError struct{ error }

func (e SpoolError) Unwrap() error { return e.error }

// errUnread leaves a drop for a later group.
var errUnread = errors.New("the drop has not been read")

// read tries twice, and then asks whether the fault is this drop's or the whole landing area's.
// Only in the first case do later drops go ahead of it.
func (w *worker) read(ctx context.Context, drop ingest.Drop) (r reading) {
	if w.spool.Size() > int64(w.Config.Flush.MaxBuffer)/4 { // the group's drops have expanded far beyond their stored size
		return reading{err: errUnread}
	}
	for range 2 {
		r = reading{}
		r.err = w.readOnce(ctx, drop, &r)
		_, drifted := errors.AsType[*ingest.NewColumnsError](r.err)
		_, unspooled := errors.AsType[SpoolError](r.err)
		switch {
		case r.err == nil || drifted || unspooled || ctx.Err() != nil:
			return r
		case errors.Is(r.err, fs.ErrNotExist), errors.Is(r.err, storage.ErrReplaced) && w.AsListed:
			return reading{}
		case errors.Is(r.err, storage.ErrReplaced):
			if now, err := w.Landing.Stat(drop.Path); err == nil {
				drop.Entry = now
			} else if errors.Is(err, fs.ErrNotExist) {
				return reading{}
			}
		case isRefusal(drop, r.err):
			return reading{unreadable: fmt.Errorf("read %s: %w", drop.Path, r.err)}
		case errors.Is(r.err, storage.ErrStillOpen):
			w.Log.Info("a drop is still open, and is left for later", "drop", drop.Path)
			return reading{open: true}
		}
	}
	err := fmt.Errorf("read %s: %w", drop.Path, r.err)
	if w.LandingIsDown() {
		return reading{err: err}
	}
	return reading{unreadable: err}
}

// isRefusal reports whether a bucket has answered that an object is archived or forbidden, and so would answer the same again.
func isRefusal(drop ingest.Drop, err error) bool {
	return drop.Version != "" && errors.Is(err, fs.ErrPermission)
}

func (w *worker) readOnce(ctx context.Context, drop ingest.Drop, r *reading) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	known, err := w.Buffer.Record(drop.Path)
	if err != nil {
		return SpoolError{err}
	}
	file, err := w.ahead.Open(drop.Path, drop.Entry)
	if err != nil {
		return err
	}
	defer file.Close()
	if w.AsListed && file.Size() != drop.Size {
		return nil
	}
	if w.Restores != nil { // it is read from its start, whatever the ledger says
		known = nil
	}
	past, err := w.Buffer.Holdings().PastReadings(drop.Path, file.Size())
	if err != nil {
		return SpoolError{err}
	}
	read := int64(-1)
	if known != nil {
		read = known.Size
	}
	parts, err := w.partsOf(drop.Path, file, past, read)
	for i := 0; err == nil && i < len(parts); i++ {
		if i > 0 {
			r.parts, known = append(r.parts, r.receipt), &r.receipt.Record
		}
		err = w.readPart(ctx, drop, parts[i], known, r)
	}
	return err
}

// readPart reads what a file has beyond what is known of it.
func (w *worker) readPart(ctx context.Context, drop ingest.Drop, file storage.Reader, known *buffer.Record, r *reading) error {
	s := &sink{ctx: ctx, worker: w, reading: r, at: w.Now()}
	r.receipt, r.rejects = &buffer.Receipt{Drop: drop.Path, Restores: w.Restores}, 0
	var from ingest.Mark
	if known != nil {
		r.receipt.Earlier, s.replaced = known.Content, known.Replaced
		grown, err := StartsWith(w.newHash(drop.Path), file, known.Size, known.Content)
		if !grown && err == nil {
			s.replaced = s.at
			if r.mayCorrect, err = w.Buffer.HasOpenRejects(drop.Path); err != nil {
				return SpoolError{err}
			}
		}
		switch {
		case err != nil:
			return err
		case grown && file.Size() == known.Size && (!known.Rejected || !w.Retries):
			r.receipt.Record, r.receipt.Unchanged = *known, true
			r.receipt.Record.Modified, r.receipt.Record.Stamp = drop.ModTime.UnixNano(), drop.Stamp
			return nil
		case known.Rejected:
			s.withdraw(0, 1)
		case grown:
			r.receipt.Grew = known.Source()
			from = ingest.Mark{Line: known.Resume[0], Rows: known.Resume[1], Rejects: known.Resume[2]}
			s.withdraw(from.Line, from.Rejects)
			r.wasCut, r.receipt.Origin.Line = from.Rows > 0, from.Line
		}
	}
	return s.readFrom(drop, file, from)
}
