package erase

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/baler/baler/ingest"
	"github.com/baler/baler/internal/inventory"
	"github.com/baler/baler/internal/rejects"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/skim"
	"github.com/baler/baler/internal/storage"
)

// inRejects returns the hashes of the rejects that have a value, whether or not they are open. It also returns
// those of their keys that can be read, by where they landed.
func (s *search) inRejects(ctx context.Context, records storage.FS) (hashes []schema.Key, keys map[schema.Hour][]schema.Key, err error) {
	reader, keys := skim.NewLenientReader(s.def, s.cfg.Input, s.report.Column), map[schema.Hour][]schema.Key{}
	placing := append([]string{s.def.PartitionFrom}, s.def.Key...)
	byFolder, byTime := skim.NewLenientReader(s.def, s.cfg.Input, placing...), skim.NewLenientReader(s.def, s.cfg.Input, append(placing, s.def.OrderBy)...)
	err = rejects.Each(records, func(e *rejects.Entry) error {
		surely, perhaps := false, e.Line == 0 && s.words.AnyIn([]byte(e.Reason))
		if len(e.Raw) > 0 && !e.Resolves {
			surely, perhaps = s.inReject(reader, e)
		}
		if surely {
			s.noteKey(e, byFolder, byTime, keys)
		} else if place := fmt.Sprintf("%s, line %d", e.Drop, e.Line); perhaps && !slices.Contains(s.report.Guessed, place) {
			s.report.Guessed = append(s.report.Guessed, place)
		}
		if surely || perhaps {
			hashes = append(hashes, e.Hash())
		}
		return ctx.Err()
	})
	slices.SortFunc(hashes, schema.Key.Compare)
	hashes = slices.Compact(hashes)
	s.report.Rejects = max(s.report.Rejects, len(hashes)) // an earlier attempt may have erased them
	_, err = rejects.SplitDamage(err)
	return hashes, keys, err
}

// inReject goes by the column if the row's fields can be told apart, so that a like value in another costs no row.
func (s *search) inReject(reader *skim.Reader, e *rejects.Entry) (surely, perhaps bool) {
	read, flawed := false, false
	err := reader.ReadReject(skim.Anywhere(e.Drop), e.Line, e.Header, e.Raw, skim.Sink{
		OnRows:   func(rows ingest.Rows) error { read, surely = true, surely || len(s.rowsIn(rows.Batch)) > 0; return nil },
		OnReject: func(ingest.Reject) error { flawed = true; return nil },
	})
	return surely, (err != nil || flawed || !read) && s.words.AnyIn(e.Raw)
}

// noteKey does nothing unless the reject has a key, and a partition to land in.
func (s *search) noteKey(e *rejects.Entry, byFolder, byTime *skim.Reader, keys map[schema.Hour][]schema.Key) {
	drop, reader := ingest.DropIn(s.cfg.Input.Folders, e.Drop), byFolder
	if !drop.Dated || drop.Period.From < drop.Period.To {
		reader = byTime
	}
	_ = reader.ReadReject(drop, e.Line, e.Header, e.Raw, skim.Sink{
		OnRows: func(rows ingest.Rows) error {
			keys[rows.Partitions[0]] = rows.AppendKeys(keys[rows.Partitions[0]], s.def.KeyColumns())
			return nil
		},
		OnReject: func(ingest.Reject) error { return nil },
	})
}

func (e *erasure) scrubRejects(ctx context.Context) error {
	t, stones := e.stages.Inventory.Table, e.stages.Inventory.Tombstones
	if err := e.stages.CheckRejects(ctx); err != nil {
		return err
	}
	hashes, keys, err := e.inRejects(ctx, t.Records(ctx))
	if err == nil {
		err = e.bar(ctx, keys)
	}
	if err == nil {
		err = stones.EraseRejects(ctx, t, hashes)
	}
	if err != nil {
		return err
	}
	erased, err := stones.ErasedRejects(t.Records(ctx))
	if err != nil {
		return err
	}
	damaged, err := rejects.Scrub(ctx, t, erased)
	for _, name := range damaged {
		e.report.MayHold("file", name, "it is damaged, and "+unlessAccepted)
	}
	if err != nil || len(hashes) == 0 {
		return err
	}
	return e.stages.CheckRejects(ctx) // by which the state learns that they are no longer open
}

// bar keeps the events of erased rejects away, should a good copy come or later settings read them. It spares
// one that stands in the table, since that has none of the values.
func (e *erasure) bar(ctx context.Context, keys map[schema.Hour][]schema.Key) error {
	v := e.stages.Inventory
	partitions, err := v.Buffer.Partitions(schema.Always)
	for i := 0; err == nil && i < len(partitions); i++ {
		var standing inventory.KeyHashes
		for landed := range keys {
			if standing == nil && err == nil && e.def.Around(landed).Has(partitions[i].Hour) {
				standing, err = v.HashKeys(ctx, partitions[i])
			}
			keys[landed] = slices.DeleteFunc(keys[landed], func(key schema.Key) bool { return standing.Has(key.Hi) })
		}
	}
	for _, landed := range slices.Sorted(maps.Keys(keys)) {
		if err == nil {
			err = v.Bar(ctx, landed, keys[landed])
		}
	}
	return err
}
