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
func (b *rebuild) gatherLeaving(ctx context.Context, spool *buffer.Spool) (copies []*buffer.Receipt, err error) {
	if len(b.leaving) == 0 {
		return nil, nil
	}
	s := &sieve{def: b.def(), spool: spool, wanted: b.leaving, found: map[uint64]bool{}}
	reader := ingest.NewReader(s.def, b.cfg.Input)
	for drop, err := range b.feeders {
		if err == nil && b.mayReachOut(drop) {
			var receipt *buffer.Receipt
			if receipt, err = s.sift(reader, b.openAsRead, drop); receipt != nil {
				if copies = append(copies, receipt); b.wasFedBy(receipt.Origin) {
					receipt.Leaves = &b.Range
				}
			}
		}
		if err == nil {
			err = b.giveWay(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
	b.rebuilt.LostEvents = len(b.leaving) - len(s.found)
	return copies, nil
}

// openAsRead leaves out what a drop has grown by since it was read. That is counted when its turn comes.
func (b *rebuild) openAsRead(drop string) (storage.Reader, error) {
	known, err := b.buffer.Record(drop)
	if err != nil {
		return nil, err
	}
	file, err := b.source.Open(drop)
	if err != nil || known == nil || known.Size >= file.Size() || known.Rejected || known.Cut() {
		return file, err
	}
	grown, err := startsWith(file, known.Size, known.Content)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	if grown {
		file = prefix{file, known.Size}
	}
	return file, nil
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
	def    *schema.Table
	spool  *buffer.Spool
	wanted keyHashes
	found  map[uint64]bool

	receipt *buffer.Receipt
	caught  []uint64
}

// sift returns nil for a drop that has no such row.
func (s *sieve) sift(reader *ingest.Reader, open func(drop string) (storage.Reader, error), drop ingest.Drop) (*buffer.Receipt, error) {
	s.receipt, s.caught = new(buffer.Receipt), s.caught[:0]
	file, err := open(drop.Path)
	if err == nil {
		defer file.Close()
		var content contentHash
		_, err = reader.Read(drop, io.TeeReader(storage.Stream(file), &content), ingest.Mark{}, s)
		source := (&buffer.Record{Content: content.String()}).Source()
		s.receipt.Origin = holdings.Reading{Source: string(source), Path: drop.Path, Size: content.size}
	}
	if _, rejected := errors.AsType[*ingest.DropError](err); rejected || errors.Is(err, storage.ErrStillOpen) || err == nil && len(s.caught) == 0 {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", drop.Path, err)
	}
	for _, hash := range s.caught {
		s.found[hash] = true
	}
	return s.receipt, nil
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
