package buffer

import (
	"errors"
	"maps"
	"path"
	"slices"
)

// Repairs say what it took to make the database and the spool files agree.
type Repairs struct {
	// Salvaged counts the rows that were taken in from files which the database did not know.
	Salvaged int
	// Unreadable counts the rows that the partitions are now owed, since their batches cannot be read.
	Unreadable int
	// Damaged names the files that are missing, or of which some part could not be used. Those
	// that exist are kept in damaged/spool.
	Damaged []string
}

// Repairs returns what Open, Salvage or CheckSpools last did to the buffered rows.
func (b *Buffer) Repairs() Repairs { return b.repairs }

// CheckSpools reads every buffered batch, and turns those that cannot be read into debts. It is the
// answer to ErrSpoolDamaged. No Spool may be in use meanwhile.
func (b *Buffer) CheckSpools() error { return b.repair(true) }

// repair makes the database and the spool files agree, in one transaction. Until that is durable it
// takes away only leftovers and files that it has kept elsewhere, so it can be interrupted anywhere.
func (b *Buffer) repair(readAll bool) error {
	b.repairs = Repairs{}
	found, err := b.survey()
	if err != nil {
		return err
	}
	for _, name := range found.leftovers { // in order, since an unfinished file is the proof that its siblings are leftovers
		if err := b.FS.RemoveAll(path.Join(spoolDir, name)); err != nil {
			return err
		}
	}
	if !readAll && len(found.suspect)+len(found.newer)+len(found.illegible) == 0 {
		return nil
	}
	incoming := b.newSalvage(found)
	var held []*segment
	if err := b.view(func(t *txn) { held = t.allSegments() }); err != nil {
		return err
	}
	doubted := slices.DeleteFunc(slices.Clone(held), func(s *segment) bool { return !readAll && !found.suspects(s.Spool) })
	unreadable, err := b.unreadable(slices.Concat(doubted, incoming.batches()))
	if err != nil {
		return err
	}
	damaged := slices.AppendSeq(slices.Clone(found.illegible), maps.Keys(found.suspect))
	for s := range unreadable {
		damaged = append(damaged, s.Spool)
	}
	repairs := Repairs{Damaged: slices.Compact(slices.Sorted(slices.Values(damaged)))}
	if err := errors.Join(keepSpools(b.FS, repairs.Damaged), b.syncSpools(found.newer)); err != nil {
		return err
	}
	if err := b.removeSpools(found.illegible); err != nil {
		return err
	}
	err = b.update(func(t *txn) {
		for name, size := range found.suspect {
			t.spool(name).Size = size
		}
		added := incoming.takeIn(t, held, unreadable)
		lost := slices.DeleteFunc(slices.Concat(held, added), func(s *segment) bool { return !unreadable[s] })
		repairs.Salvaged = liveRows(slices.DeleteFunc(added, func(s *segment) bool { return unreadable[s] || s.Salvaged == asSpare }))
		repairs.Unreadable = liveRows(lost)
		t.lose(lost)
	})
	if err == nil {
		b.define(incoming.def)
		b.repairs = repairs
	}
	return err
}

func (s *survey) suspects(name string) bool {
	_, is := s.suspect[name]
	return is
}

func (t *txn) allSegments() (all []*segment) {
	for _, s := range records[segment](t, segmentBucket, nil) {
		all = append(all, s)
	}
	return all
}

// unreadable returns those of some segments whose bytes are not what was written.
func (b *Buffer) unreadable(segments []*segment) (map[*segment]bool, error) {
	reader := b.newSpoolReader()
	defer reader.close()
	found := map[*segment]bool{}
	for _, s := range segments {
		_, err := reader.read(s.Spool, s.Data)
		if err == nil && s.Stage != rejects {
			_, err = reader.keys(s)
		}
		if errors.Is(err, ErrSpoolDamaged) {
			found[s] = true
		} else if err != nil {
			return nil, err
		}
	}
	return found, nil
}

// syncSpools makes files durable whose writer may have died before it did. On local disk, SyncDir
// syncs a file as it does a folder.
func (b *Buffer) syncSpools(files []*trailer) error {
	for _, tr := range files {
		if err := b.FS.SyncDir(path.Join(spoolDir, tr.name)); err != nil {
			return err
		}
	}
	return b.FS.SyncDir(spoolDir)
}
