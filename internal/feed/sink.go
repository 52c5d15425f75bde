package feed

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/ingest"
	"github.com/baler/baler/internal/rejects"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
)

// A sink spools what one drop gives.
type sink struct {
	ctx context.Context
	*worker
	*reading
	lines []byte
}

func (s *sink) readFrom(drop ingest.Drop, file storage.Reader, from ingest.Mark) error {
	var content contentHash
	stream := io.TeeReader(storage.Stream(file), &content)
	before, withdrawals := *s.receipt, slices.Clone(s.lines)
	result, err := s.reader.Read(drop, stream, from, s)
	whole, rejected := errors.AsType[*ingest.DropError](err)
	if rejected {
		*s.receipt, s.lines, s.rejects = before, withdrawals, 0
		err = s.Reject(ingest.Reject{Cause: whole.Cause, Reason: whole.Reason})
	}
	if err == nil {
		_, err = io.Copy(io.Discard, stream)
	}
	if err != nil {
		return err
	}
	s.missing, s.receipt.Rounded = result.Missing, result.Rounded
	s.receipt.Record = buffer.Record{
		Size: content.size, Modified: drop.ModTime.UnixNano(), Stamp: drop.Stamp, Content: content.String(),
		Resume: [3]int{result.Mark.Line, result.Mark.Rows, result.Mark.Rejects}, Rejected: rejected, Landed: schema.Always.From,
	}
	if drop.Dated {
		s.receipt.Record.Landed = drop.Period.From
	}
	return s.spoolRejects()
}

func (s *sink) Rows(rows ingest.Rows) error {
	if err := s.spool.AddRows(s.receipt, rows.Batch, rows.Partitions, rows.Again); err != nil {
		return spoolError{err}
	}
	return s.ctx.Err()
}

func (s *sink) Reject(r ingest.Reject) error {
	if s.restores != nil {
		return nil // it was kept when the drop was first read
	}
	entry := rejects.Entry{At: s.env.Now(), Drop: s.receipt.Drop, Line: r.Line, Cause: r.Cause, Reason: r.Reason, Header: r.Header, Raw: r.Raw}
	if s.rejects == 0 {
		s.firstReject, s.receipt.Causes = entry, map[string]int{}
	}
	s.receipt.Causes[r.Cause]++
	s.rejects++
	s.receipt.Rejects++
	if s.lines = entry.AppendTo(s.lines); len(s.lines) < 1<<20 {
		return nil
	}
	return s.spoolRejects()
}

// withdraw takes back the rejects that an earlier reading found from a line on.
func (s *sink) withdraw(line, count int) {
	if count > 0 {
		s.receipt.Rejects -= count
		s.lines = rejects.Entry{At: s.env.Now(), Drop: s.receipt.Drop, Line: line, Withdraws: true}.AppendTo(s.lines)
	}
}

func (s *sink) spoolRejects() error {
	if len(s.lines) > 0 {
		if err := s.spool.AddRejects(s.receipt, s.lines); err != nil {
			return spoolError{err}
		}
	}
	s.lines = s.lines[:0]
	return s.ctx.Err()
}
