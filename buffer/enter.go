package buffer

import (
	"cmp"
	"slices"

	"github.com/baler/baler/internal/holdings"
)

// enter notes in a holding that some rows have found it to be their home.
func (t *txn) enter(p *piece) {
	from, n := p.source, p.rows.count()
	back := from.Returned && from.Home == p.home && p.stage != 0
	if from.WereNew && !back {
		t.holding(from.Home).Events -= n
	}
	if p.stage == 0 {
		return
	}
	if from.Leaves != nil && !from.Leaves.Has(p.home) {
		from = new(*from)
		if from.Counted = false; p.routed != nil {
			p.routed.Counted, p.routed.Leaves = false, nil
		}
	}
	h := t.holding(p.home)
	isNew := h.shares[from.Origin.Source] == nil
	share := t.shareOf(p.home, from.Origin)
	if isNew && from.Reread == nil {
		t.precedeLaterLosses(h, from.Seq)
	}
	recounted := count(share, from, n)
	known := recounted || back || p.recovers || from.Reread != nil || from.Salvaged == asPiece && from.Counted
	share.First = share.First || p.stage == newEvents && !p.recovers
	share.Applied = share.Applied || p.routed == nil && !from.ofFile() // under keep: first a retry has no more to do
	keepsTurn := from.Salvaged != "" && back
	switch {
	case back || from.Reread != nil:
	case from.Salvaged != "" && !from.Returned:
		keepsTurn = t.enterSalvaged(p, share)
	case !share.Absorbed && (recounted || from.Counted || from.Retried): // rows that are new to the share were never owed
		share.Owed = max(0, share.Owed-n)
	}
	if p.stage == newEvents && !known {
		h.Events += n
		if from.Counted && !from.Returned { // as a line that was cut short in its key
			h.Own.Unshared += n
		}
	}
	switch {
	case p.routed == nil:
	case from.Reread != nil:
		p.routed.Outdated = !from.Reread.winsIn(p.home) && !takesItsTurn(h.Holding, share, from.Reread)
	case share.Absorbed && !from.Retried && !keepsTurn:
		p.routed.Outdated = true
	}
}

// takesItsTurn reports whether rows that are read again win ties in a partition that they were not
// read for. They do if their event has moved here, and no later drop has had its turn here yet.
func takesItsTurn(h *holdings.Holding, share *holdings.Share, r *Reread) bool {
	if r.Order == 0 || share.Applied || share.Absorbed || slices.Contains(r.Homes, h.Partition) {
		return false
	}
	share.Order = min(share.Order, r.Order)
	slices.SortStableFunc(h.Shares, func(a, b *holdings.Share) int { return cmp.Compare(a.Order, b.Order) })
	return !slices.ContainsFunc(h.Shares, func(s *holdings.Share) bool { return s.Applied && s.Order > share.Order })
}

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
	firstTime := func(s *segment) bool { return !s.Counted && !s.Retried && !s.Returned && s.Origin.Rows > 0 }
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
