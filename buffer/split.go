package buffer

import (
	"cmp"
	"maps"
	"slices"

	"github.com/baler/baler/internal/schema"
)

// A piece is the rows of an unrouted segment that share a fate.
type piece struct {
	fate
	source *segment
	rows   spans
	landed []schema.Hour
	routed *segment // nil if the rows are not kept
}

// commit turns the routed segments into pieces. One with most of the rows stays where it is. The
// others are copied, so that a few corrections do not hold a whole drop on disk until the night.
func (r *routing) commit() error {
	spool := r.NewSpool()
	defer spool.Discard()
	var pieces []*piece
	position, scratch := 0, schema.NewBatch(r.def.Columns)
	for _, s := range r.segments {
		split := r.split(s, position)
		if err := r.place(split, spool, scratch); err != nil {
			return err
		}
		pieces, position = append(pieces, split...), position+s.Live.count()
	}
	return r.commitWith([]*Spool{spool}, func(t *txn) {
		for _, s := range r.segments {
			t.removeSegment(s)
		}
		homes := map[schema.Hour]*Partition{}
		for _, p := range pieces {
			if homes[p.home] == nil {
				homes[p.home] = t.partition(p.home)
			}
			p.account(&t.header.Counts, homes[p.home])
		}
		// bbolt inserts in order far faster than at random.
		pieces = slices.DeleteFunc(pieces, func(p *piece) bool { return p.routed == nil })
		slices.SortStableFunc(pieces, func(a, b *piece) int { return a.compare(b.fate) })
		for _, p := range pieces {
			t.addSegment(p.routed)
		}
		for i, home := range r.homes {
			t.addRun(home, r.runs[i])
			homes[home].Indexed = true
		}
		for _, p := range homes {
			t.putPartition(p)
		}
		t.expire(r.def, r.inWindow, schema.HourOf(r.Now().In(r.def.Layout().Zone)))
	})
}

func (f fate) compare(other fate) int {
	return cmp.Or(cmp.Compare(f.stage, other.stage), cmp.Compare(f.home, other.home))
}

// split returns a segment's pieces, new events before retries. Its rows start at position.
func (r *routing) split(s *segment, position int) []*piece {
	pieces := map[fate]*piece{}
	var p *piece
	for row := range s.Live.rows() {
		if f := r.fates[position]; p == nil || p.fate != f {
			if p = pieces[f]; p == nil {
				p = &piece{fate: f, source: s}
				pieces[f] = p
			}
		}
		p.rows.add(row)
		if p.stage == retries {
			p.landed = append(p.landed, r.landed[position])
		}
		position++
	}
	return slices.SortedFunc(maps.Values(pieces), func(a, b *piece) int { return a.compare(b.fate) })
}

func (r *routing) place(pieces []*piece, spool *Spool, taken *schema.Batch) (err error) {
	var rows *schema.Batch
	for i, p := range pieces {
		if p.stage == 0 || p.stage == retries && r.def.KeepFirst {
			continue
		}
		s, n := *p.source, p.rows.count()
		s.Stage, s.Home, s.Live, s.Counted, s.Restores = p.stage, p.home, p.rows, false, nil
		s.Piece = be.AppendUint16(slices.Clone(s.Piece), uint16(i))
		if s.Landed = countLanded(p.landed); p.stage == newEvents {
			s.Landed[p.home] = n
		}
		if p.routed = &s; 2*n > s.Rows {
			continue
		}
		if rows == nil {
			if rows, err = r.reader.rows(p.source); err != nil {
				return err
			}
		}
		if err := p.copyTo(spool, rows, taken); err != nil {
			return err
		}
	}
	return nil
}

func (p *piece) copyTo(spool *Spool, rows, taken *schema.Batch) error {
	taken.Truncate(0)
	for row := range p.rows.rows() {
		taken.AppendRow(rows, row)
	}
	if p.stage == newEvents {
		p.landed = slices.Repeat([]schema.Hour{p.home}, taken.Rows)
	}
	copied, err := spool.writeRows(taken, p.landed)
	if err == nil {
		s := p.routed
		s.Spool, s.Keys, s.Data, s.Rows, s.Live = copied.Spool, copied.Keys, copied.Data, copied.Rows, copied.Live
	}
	return err
}

// account settles retries: whichever copy wins in the end, one of the two is a duplicate.
func (p *piece) account(c *Counts, home *Partition) {
	n := int64(p.rows.count())
	switch {
	case p.stage == retries && !p.source.Counted:
		claimed := min(n, int64(home.Unclaimed))
		home.Unclaimed -= int(claimed)
		home.Duplicates += int(n - claimed)
		c.add(Counts{Buffered: -n, Published: claimed, Duplicates: n - claimed}, 1)
	case p.stage == newEvents && p.source.Restores != nil:
		home.Restored += int(n)
		restored := min(n, c.Published)
		c.add(Counts{Buffered: n, Published: -restored, Rows: n - restored}, 1)
	case p.stage == newEvents && p.source.Counted:
		c.add(Counts{Buffered: n, Rows: n}, 1)
	}
}
