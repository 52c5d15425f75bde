package intake

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/ingest"
	"github.com/baler/baler/internal/holdings"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/stage"
	"github.com/baler/baler/internal/storage"
)

// A Sieve spools the rows that have certain keys.
type Sieve struct {
	// Copies has a receipt for each part of a drop that has such rows, and Found has their keys' upper halves.
	Copies []*buffer.Receipt
	Found  map[uint64]bool
	Spool  *buffer.Spool

	worker  *worker
	landing storage.FS
	wanted  func(upperHalf uint64) bool
	// receipt and caught are those of the part in hand.
	receipt *buffer.Receipt
	caught  []uint64
}

// NewSieve returns one whose Spool the caller must commit or discard.
func (in Intake) NewSieve(ctx context.Context, wanted func(upperHalf uint64) bool) *Sieve {
	w := newWorker(in, Options{}).withSpool()
	return &Sieve{Found: map[uint64]bool{}, Spool: w.spool, worker: w, landing: storage.In(ctx, in.Landing), wanted: wanted}
}

// Sift reads a drop in the parts of its past readings, so that each copy keeps its source.
func (s *Sieve) Sift(drop ingest.Drop, past []holdings.Reading) error {
	var parts []storage.Reader
	file, err := s.landing.Open(drop.Path)
	if err == nil {
		defer file.Close()
		parts, err = s.worker.partsOf(drop.Path, file, past, -1)
	}
	for from, i := (ingest.Mark{}), 0; err == nil && i < len(parts); i++ {
		from, err = s.siftPart(drop, parts[i], from)
	}
	if err == nil || stage.Is[*ingest.DropError](err) || errors.Is(err, storage.ErrStillOpen) {
		return nil
	}
	return fmt.Errorf("read %s: %w", drop.Path, err)
}

func (s *Sieve) siftPart(drop ingest.Drop, file storage.Reader, from ingest.Mark) (next ingest.Mark, err error) {
	s.receipt, s.caught = new(buffer.Receipt), s.caught[:0]
	content := s.worker.newHash(drop.Path)
	result, err := s.worker.reader.Read(drop, io.TeeReader(storage.Stream(file), content), from, s)
	if err != nil || len(s.caught) == 0 {
		return result.Mark, err
	}
	source := (&buffer.Record{Content: content.String()}).Source()
	s.receipt.Origin = holdings.Reading{Source: string(source), Path: drop.Path, Size: content.Size(), Line: from.Line}
	s.Copies = append(s.Copies, s.receipt)
	for _, hash := range s.caught {
		s.Found[hash] = true
	}
	return result.Mark, nil
}

func (s *Sieve) Rows(rows ingest.Rows) error {
	keys := rows.AppendKeys(nil, s.worker.table.KeyColumns())
	if !slices.ContainsFunc(keys, func(key schema.Key) bool { return s.wanted(key.Hi) }) {
		return nil
	}
	kept := schema.NewBatch(s.worker.table.Columns)
	var landed []schema.Hour
	for row, key := range keys {
		if s.wanted(key.Hi) {
			kept.AppendRow(rows.Batch, row)
			landed, s.caught = append(landed, rows.Partitions[row]), append(s.caught, key.Hi)
		}
	}
	return s.Spool.AddRows(s.receipt, kept, landed, true)
}

func (s *Sieve) Reject(ingest.Reject) error { return nil }
