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
	if t.isRetired(p.home) {
		if !from.Counted {
			t.header.Counts.Retired += int64(n)
		}
		return
	}
	if from.Leaves != nil && !from.Leaves.Has(p.home) {
		from = new(*from)
		if from.Counted = false; p.routed != nil {
			p.routed.Counted = false
		}
	}
	h := t.holding(p.home)
	isNew := h.shares[from.Origin.Source] == nil
	share := t.shareOf(p.home, from.Origin)
	if isNew && from.Reread == nil {
		t.precedeLaterLosses(h, from.Seq)
		h.lastRouted = max(h.lastRouted, share.Order)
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
		// A rebuild buffers the copies of the events that leave its range. Those count with their drops, even unread ones.
		leftARebuild := from.Retried && from.Salvaged == ""
		if from.Counted && !from.Returned && !leftARebuild { // as a line that was cut short in its key
			h.Own.Unshared += n
		}
	}
	switch {
	case p.routed == nil:
	case from.Reread != nil:
		wonBefore := back && !from.Outdated && !share.Absorbed
		p.routed.Outdated = !wonBefore && !from.Reread.winsIn(p.home) && !t.winsTiesInNewHome(h, share, from.Reread)
	case share.Absorbed && !from.Retried && !keepsTurn:
		p.routed.Outdated = true
	}
}

// winsTiesInNewHome reports whether rows that are read again win ties in a partition that they were not
// read for. They do if their event has moved here, and the files reflect no later drop yet.
func (t *txn) winsTiesInNewHome(h *openHolding, share *holdings.Share, r *Reread) bool {
	if r.Order == 0 || share.Applied || share.Absorbed || slices.Contains(r.Homes, h.Partition) {
		return false
	}
	share.Order = min(share.Order, max(r.Order, t.lastRoutedBefore(h, r)+1))
	slices.SortStableFunc(h.Shares, func(a, b *holdings.Share) int { return cmp.Compare(a.Order, b.Order) })
	return !slices.ContainsFunc(h.Shares, func(s *holdings.Share) bool { return s.Applied && s.Order > share.Order })
}

// lastRoutedBefore returns the highest order among a partition's shares whose rows were routed just ahead of a rereading.
// Those drops were read first, although their shares may be younger than the loss that the rereading makes good.
func (t *txn) lastRoutedBefore(h *openHolding, r *Reread) holdings.Stamp {
	if !h.hasLookedBack {
		h.hasLookedBack = true
		for _, s := range slices.Concat(t.segments(newEvents, h.Partition), t.segments(retries, h.Partition)) {
			if s.Reread == nil && s.Seq <= r.After {
				h.lastRouted = max(h.lastRouted, t.shareOf(h.Partition, s.Origin).Order)
			}
		}
	}
	return h.lastRouted
}
