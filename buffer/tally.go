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
	case s.Leaves != nil:
		share.Add(n)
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

// uncount takes back what count has done for a routed segment.
func (t *txn) uncount(s *segment) {
	share, n := t.shareOf(s.Home, s.Origin), s.Live.count()
	switch {
	case s.Counted:
	case s.Leaves != nil:
		share.Add(-n)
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

// recountRereadings counts each drop that was read again in the homes that its copies have now found.
// Those can differ from the ones on record, if a copy was lost before it had a home, if its event has
// moved, or if two records of different ages disagree.
func (t *txn) recountRereadings(pieces []*piece, near []*Partition) {
	found := rereadHomes(pieces)
	differs := func(p schema.Hour, s *holdings.Share) bool {
		homes, whole := found[s.Source]
		return whole && homes[p] != s.Copies()-s.Retried
	}
	if len(found) == 0 {
		return
	}
	homes := map[schema.Hour]bool{}
	for _, p := range near {
		homes[p.Hour] = true
	}
	for _, p := range pieces { // some may have made a partition
		homes[p.home] = true
	}
	for p := range homes {
		if !slices.ContainsFunc(t.readHolding(p).Shares, func(s *holdings.Share) bool { return differs(p, s) }) {
			continue
		}
		for _, s := range t.holding(p).Shares {
			if n := found[s.Source][p]; differs(p, s) {
				s.Seen, s.Inherited = min(s.Seen, n), n
			}
		}
	}
}

// rereadHomes counts, by source and home, the copies of the drops that some pieces have read again in full.
func rereadHomes(pieces []*piece) map[string]map[schema.Hour]int {
	whole := map[string]map[schema.Hour]int{}
	var reading holdings.Reading
	var homes map[schema.Hour]int
	rows := 0
	for _, p := range pieces {
		if p.source.Reread == nil || p.source.Returned || p.source.Origin.Rows == 0 {
			continue
		}
		if p.source.Origin != reading || rows == reading.Rows {
			reading, homes, rows = p.source.Origin, map[schema.Hour]int{}, 0
		}
		homes[p.home] += p.rows.count()
		if rows += p.rows.count(); rows == reading.Rows {
			whole[reading.Source] = homes
		}
	}
	return whole
}
