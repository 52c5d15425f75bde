package feed

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/ingest"
	"github.com/baler/baler/internal/rejects"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
)

// A worker reads one drop after another into its own spool.
type worker struct {
	*intake
	spool  *buffer.Spool
	reader *ingest.Reader
	table  *schema.Table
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

	rejects     int
	firstReject rejects.Entry
	missing     []string
}

// A spoolError is a failure of the buffer, as against one of the landing area.
type spoolError struct{ error }

func (e spoolError) Unwrap() error { return e.error }

// errGroupFull ends a group early, since its drops have expanded far beyond their stored size.
var errGroupFull = errors.New("the group is full")

// read tries twice, and then asks whether the fault is this drop's or the whole landing area's.
// Only in the first case do later drops go ahead of it.
func (w *worker) read(ctx context.Context, drop ingest.Drop) (r reading) {
	if w.spool.Size() > int64(w.Config().Flush.MaxBuffer)/4 {
		return reading{err: errGroupFull}
	}
	for range 2 {
		r = reading{}
		r.err = w.readOnce(ctx, drop, &r)
		_, drifted := errors.AsType[*ingest.NewColumnsError](r.err)
		_, unspooled := errors.AsType[spoolError](r.err)
		switch {
		case r.err == nil || drifted || unspooled || ctx.Err() != nil:
			return r
		case errors.Is(r.err, fs.ErrNotExist):
			return reading{}
		case errors.Is(r.err, storage.ErrStillOpen):
			w.log.Info("a drop is still open, and is left for later", "drop", drop.Path)
			return reading{open: true}
		}
	}
	err := fmt.Errorf("read %s: %w", drop.Path, r.err)
	if _, outage := w.landingFS.Stat("."); outage != nil {
		return reading{err: err}
	}
	return reading{unreadable: err}
}

func (w *worker) readOnce(ctx context.Context, drop ingest.Drop, r *reading) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	known, err := w.buffer.Record(drop.Path)
	if err != nil {
		return spoolError{err}
	}
	file, err := cmp.Or(w.source, w.landingFS).Open(drop.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	if w.live && file.Size() != drop.Size {
		return nil
	}
	if w.restores != nil { // it is read from its start, whatever the ledger says
		known = nil
	}
	past, err := w.buffer.Holdings().PastReadings(drop.Path, file.Size())
	if err != nil {
		return spoolError{err}
	}
	for _, part := range past {
		if known != nil && known.Size >= part.Size {
			continue
		}
		if grown, err := startsWith(file, part.Size, part.Source); err != nil {
			return err
		} else if !grown {
			continue
		}
		if err := w.readPart(ctx, drop, prefix{file, part.Size}, known, r); err != nil {
			return err
		}
		r.parts, known = append(r.parts, r.receipt), &r.receipt.Record
	}
	return w.readPart(ctx, drop, file, known, r)
}

// readPart reads what a file has beyond what is known of it.
func (w *worker) readPart(ctx context.Context, drop ingest.Drop, file storage.Reader, known *buffer.Record, r *reading) error {
	s := &sink{ctx: ctx, worker: w, reading: r, at: w.env.Now()}
	r.receipt, r.rejects = &buffer.Receipt{Drop: drop.Path, Restores: w.restores}, 0
	var from ingest.Mark
	if known != nil {
		r.receipt.Earlier, s.replaced = known.Content, known.Replaced
		grown, err := startsWith(file, known.Size, known.Content)
		if !grown {
			s.replaced = s.at
		}
		switch {
		case err != nil:
			return err
		case grown && file.Size() == known.Size && (!known.Rejected || !w.retries):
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

// startsWith reports whether the hash of a file's first bytes starts as the given one does.
func startsWith(file storage.Reader, size int64, hash string) (bool, error) {
	if file.Size() < size {
		return false, nil
	}
	var content contentHash
	_, err := io.Copy(&content, io.NewSectionReader(file, 0, size))
	return err == nil && strings.HasPrefix(content.String(), hash), err
}

type contentHash struct {
	hasher xxh3.Hasher
	size   int64
}

func (h *contentHash) Write(p []byte) (int, error) {
	h.size += int64(len(p))
	return h.hasher.Write(p)
}

func (h *contentHash) String() string {
	sum := h.hasher.Sum128().Bytes()
	return hex.EncodeToString(sum[:])
}
