package buffer

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"

	"github.com/baler/baler/internal/schema"
)

// erased notes that a partition's files have lost some erased events. Their keys leave the index, and the
// retries that wait for them lose their home, so that routing meets the erasure.
func (t *txn) erased(p schema.Hour, events int) {
	h := t.holding(p)
	h.Withdrawn, h.Erased = h.Withdrawn+events, h.Erased+events
	t.unrouteHome(p)
	t.dropIndex(p)
	if emptied := t.partition(p); len(h.Files) == 0 && events > 0 {
		emptied.Emptied = true
		t.putPartition(emptied)
	}
}

// Purged notes that a partition's files have none of its erased events, which are so many.
func (s Holdings) Purged(p schema.Hour, erased int) error {
	if known, err := s.buffer.Partition(p); err != nil || known.Erased == erased && known.Purged == erased {
		return err
	}
	return s.buffer.update(func(t *txn) {
		t.erased(p, 0)
		t.holding(p).NotePurged(erased)
	})
}

// ScrubParked takes some rows out of the retries that wait for removed partitions. It writes the others anew, since a
// spool file keeps the bytes of the rows that have left it.
//
// bar is first given the keys of those rows, so that their events stay away. The rows also become debts: if the
// partition's files are put back, they must not show an earlier copy as the winner.
func (b *Buffer) ScrubParked(unwanted func(rows *schema.Batch, row int) bool, bar func(home schema.Hour, keys []schema.Key) error) error {
	var waiting []*segment
	if err := b.view(func(t *txn) {
		for _, s := range records[segment](t, segmentBucket, []byte{byte(parked)}) {
			waiting = append(waiting, s)
		}
	}); err != nil || len(waiting) == 0 {
		return err
	}
	reader, spool, taken := b.newSpoolReader(), b.NewSpool(), schema.NewBatch(b.def.Columns)
	defer reader.close()
	defer spool.Discard()
	var kept []*segment
	scrubbed, owed := map[schema.Hour][]schema.Key{}, map[*segment]int{}
	for _, s := range waiting {
		p, err := withoutRows(reader, s, unwanted)
		if err == nil && len(p.rows) > 0 {
			err, kept = p.copyTo(spool, p.batch, taken), append(kept, p.routed)
		}
		if err != nil {
			return err
		}
		scrubbed[s.Home], owed[s] = append(scrubbed[s.Home], p.leftOut...), len(p.leftOut)
	}
	for _, home := range slices.Sorted(maps.Keys(scrubbed)) {
		if err := bar(home, scrubbed[home]); err != nil {
			return err
		}
	}
	return b.commitWith([]*Spool{spool}, func(t *txn) {
		for _, s := range waiting {
			t.removeSegment(s)
			t.shareOf(s.Home, s.Origin).Owed += owed[s]
		}
		for _, s := range kept {
			t.addSegment(s)
		}
	})
}

// A loadedPiece has the batch that its rows are in, and the keys of the segment's other rows.
type loadedPiece struct {
	piece
	batch   *schema.Batch
	leftOut []schema.Key
}

func withoutRows(reader *spoolReader, s *segment, unwanted func(*schema.Batch, int) bool) (p loadedPiece, err error) {
	keys, err := reader.keys(s)
	if reader.keep(); err != nil {
		return p, err
	}
	if p.batch, err = reader.rows(s); err != nil {
		return p, err
	}
	p.fate, p.routed = fate{home: s.Home, stage: s.Stage}, new(*s)
	for row := range s.Live.rows() {
		if unwanted(p.batch, row) {
			p.leftOut = append(p.leftOut, keys.key(row))
		} else {
			p.rows.add(row)
			p.landed = append(p.landed, keys.landed(row))
		}
	}
	return p, nil
}

// SpoolsAside returns the paths, in a state's folder, of the spool files that were set aside.
func SpoolsAside(dir string) ([]string, error) {
	kept, err := fs.Glob(os.DirFS(dir), path.Join(damagedDir, spoolDir, "*"))
	withStates, _ := fs.Glob(os.DirFS(dir), path.Join(damagedDir, "*", spoolDir, "*")) // only a bad pattern fails
	return append(kept, withStates...), err
}
