package feed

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
	"github.com/baler/baler/internal/storage"
)

// gatherLeaving spools every copy of the events that leave the range, and counts those that have none.
func (b *rebuild) gatherLeaving(ctx context.Context, spool *buffer.Spool) ([]*buffer.Receipt, error) {
	if len(b.leaving) == 0 {
		return nil, nil
	}
	s := &sieve{def: b.def(), landing: b.source, spool: spool, wanted: b.leaving, found: map[uint64]bool{}}
	s.reader = ingest.NewReader(s.def, b.cfg.Input)
	for drop, err := range b.feeders {
		if err == nil && b.mayReachOut(drop) {
			err = s.sift(drop, b.readings[drop.Path])
		}
		if err == nil {
			err = b.giveWay(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, receipt := range s.copies {
		if b.fedBy[receipt.Origin.Source] {
			receipt.Leaves = &b.Range
		}
	}
	b.rebuilt.LostEvents = len(b.leaving) - len(s.found)
	return s.copies, nil
}

// mayReachOut reports whether a drop's rows can have a home outside the range.
func (b *rebuild) mayReachOut(drop ingest.Drop) bool {
	def := b.def()
	return !drop.Dated || def.PartitionFrom != "" ||
		!b.Range.Has(def.Around(def.Layout().Partition(drop.Period.From)).From) ||
		!b.Range.Has(def.Around(def.Layout().Partition(drop.Period.To)).To)
}

// A sieve spools the rows that have certain keys.
type sieve struct {
	def     *schema.Table
	landing storage.FS
	reader  *ingest.Reader
	spool   *buffer.Spool
	wanted  keyHashes

	// copies has a receipt for each part of a drop that has such rows, and found has their keys.
	copies []*buffer.Receipt
	found  map[uint64]bool

	receipt *buffer.Receipt
	caught  []uint64
}

// sift reads a drop in the parts of its past readings, so that each copy keeps its source.
func (s *sieve) sift(drop ingest.Drop, past []holdings.Reading) error {
	file, err := s.landing.Open(drop.Path)
	if err == nil {
		defer file.Close()
		err = s.siftParts(drop, file, past)
	}
	if err == nil || isA[*ingest.DropError](err) || errors.Is(err, storage.ErrStillOpen) {
		return nil
	}
	return fmt.Errorf("read %s: %w", drop.Path, err)
}

func (s *sieve) siftParts(drop ingest.Drop, file storage.Reader, past []holdings.Reading) (err error) {
	var from ingest.Mark
	for _, part := range past {
		grown := false
		if part.Size < file.Size() {
			grown, err = startsWith(file, part.Size, part.Source)
		}
		if grown {
			from, err = s.siftPart(drop, prefix{file, part.Size}, from)
		}
		if err != nil {
			return err
		}
	}
	_, err = s.siftPart(drop, file, from)
	return err
}

func (s *sieve) siftPart(drop ingest.Drop, file storage.Reader, from ingest.Mark) (next ingest.Mark, err error) {
	s.receipt, s.caught = new(buffer.Receipt), s.caught[:0]
	var content contentHash
	result, err := s.reader.Read(drop, io.TeeReader(storage.Stream(file), &content), from, s)
	if err != nil || len(s.caught) == 0 {
		return result.Mark, err
	}
	source := (&buffer.Record{Content: content.String()}).Source()
	s.receipt.Origin = holdings.Reading{Source: string(source), Path: drop.Path, Size: content.size, Line: from.Line}
	s.copies = append(s.copies, s.receipt)
	for _, hash := range s.caught {
		s.found[hash] = true
	}
	return result.Mark, nil
}

func (s *sieve) Rows(rows ingest.Rows) error {
	keys := rows.AppendKeys(nil, s.def.KeyColumns())
	if !slices.ContainsFunc(keys, func(key schema.Key) bool { return s.wanted.has(key.Hi) }) {
		return nil
	}
	kept := schema.NewBatch(s.def.Columns)
	var landed []schema.Hour
	for row, key := range keys {
		if s.wanted.has(key.Hi) {
			kept.AppendRow(rows.Batch, row)
			landed, s.caught = append(landed, rows.Partitions[row]), append(s.caught, key.Hi)
		}
	}
	return s.spool.AddRows(s.receipt, kept, landed, true)
}

func (s *sieve) Reject(ingest.Reject) error { return nil }
