package buffer

import (
	"slices"

	"github.com/baler/baler/internal/holdings"
	"github.com/baler/baler/internal/schema"
)

// count enters n of a segment's rows in a share's tally, and reports whether it had them already.
func count(share *holdings.Share, s *segment, n int) (known bool) {
	switch {
	case s.Restores != nil: // a second reading, which may find more of its rows at home here than the first
		share.Inherited += n
		return true
	case s.Counted:
		return false
	case s.Retried:
		share.Retried += n
		return false
	case share.SeenAt != s.Arrived.UnixMicro() && share.Seen > 0: // the same content, long forgotten, is read anew
		share.Inherited, share.Seen = max(share.Inherited, share.Seen), 0
		share.Absorbed = share.Absorbed || share.Applied && !share.InDebt()
	}
	known = share.Seen < share.Inherited
	share.Seen, share.SeenAt = share.Seen+n, s.Arrived.UnixMicro()
	return known
}

// correctGuesses moves the count of copies that were lost before they had a home, and so were
// counted where they landed, to the share of the home that they have now found.
func (t *txn) correctGuesses(p *piece, share *holdings.Share) {
	for landed, n := range countLanded(p.away) {
		if guess := t.readHolding(landed).BySource()[share.Source]; guess == nil || !guess.Guessed || guess.Owed == 0 {
			continue
		}
		guess := t.holding(landed).shares[share.Source]
		n = min(n, guess.Seen)
		guess.Seen, share.Seen, share.SeenAt = guess.Seen-n, share.Seen+n, guess.SeenAt
	}
}

// uncount takes back what count has done for a routed segment.
func (t *txn) uncount(s *segment) {
	share, n := t.shareOf(s.Home, s.Origin), s.Live.count()
	switch {
	case s.Counted:
	case s.Retried:
		share.Retried = max(0, share.Retried-n)
	default:
		share.Seen = max(0, share.Seen-n)
	}
}

// recount ends the inherited counts of the readings that this state has now routed in full. A copy
// that has found another home than it had would otherwise count in both.
func (t *txn) recount(routed []*segment, near []*Partition) {
	near = slices.DeleteFunc(slices.Clone(near), func(p *Partition) bool { return p.Unclaimed+p.UnclaimedDuplicates == 0 })
	if len(near) == 0 {
		return
	}
	firstTime := func(s *segment) bool {
		return !s.Counted && !s.Retried && !s.Returned && s.Origin.Rows > 0 && (s.Salvaged == "" || s.Salvaged == asReading)
	}
	whole := map[string]holdings.Reading{}
	for _, s := range routed {
		if firstTime(s) {
			whole[s.Origin.Source] = s.Origin
		}
	}
	for _, s := range t.segments(unrouted, 0) {
		if firstTime(s) {
			delete(whole, s.Origin.Source)
		}
	}
	recounted := func(s *holdings.Share) bool {
		reading, is := whole[s.Source]
		return is && s.Inherited > 0 && reading.Line <= s.Line
	}
	for _, p := range near {
		if !slices.ContainsFunc(t.readHolding(p.Hour).Shares, recounted) {
			continue
		}
		for _, s := range t.holding(p.Hour).Shares {
			if recounted(s) {
				s.Inherited = 0
			}
		}
	}
}

// trimCounts sees to it that the readings which were made again for some partitions count no more
// copies than they have rows. A copy can be in two counts if two records of different ages give it
// different homes, or if it was lost before it had one.
func (t *txn) trimCounts(def *schema.Table, partitions []schema.Hour, read map[string]*Reread) {
	var near []schema.Hour
	for _, p := range partitions {
		for _, neighbour := range t.partitions(def.Layout().Around(p, 2*def.Window)) {
			near = with(near, neighbour.Hour)
		}
	}
	copies, rows := map[string]int{}, map[string]int{}
	for _, p := range near {
		for _, s := range t.readHolding(p).Shares {
			if read[s.Source] != nil && s.Rows > 0 {
				copies[s.Source], rows[s.Source] = copies[s.Source]+s.Copies()-s.Retried, max(rows[s.Source], s.Rows)
			}
		}
	}
	overcounted := func(s *holdings.Share) bool { return copies[s.Source] > rows[s.Source] }
	// The counts that are least sure go first: those of copies that no file reflects.
	for _, applied := range []bool{false, true} {
		for _, p := range slices.Concat(partitions, near) {
			if !slices.ContainsFunc(t.readHolding(p).Shares, overcounted) {
				continue
			}
			h := t.holding(p)
			for _, s := range h.Shares {
				if overcounted(s) && s.Applied == applied {
					copies[s.Source] -= h.Uncount(s, copies[s.Source]-rows[s.Source])
				}
			}
		}
	}
}
