package mend

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/internal/holdings"
	"github.com/baler/baler/internal/schema"
)

// A rereading is one drop to be read again, and for which partitions.
type rereading struct {
	*Found
	buffer.Reread
	// gave is how many rows it must give to pay a debt.
	gave int
	// rejectsOnly leaves its rows out.
	rejectsOnly bool
}

// planRestore returns the readings that pay the debts of some partitions, in the order in which they
// were first made, so that each tie ends as it did then.
//
// A reading that is made again overrules every later one on a tie, so those are made again too. If one
// of them is gone, the earlier reading must lose ties instead, and its debt stands.
func planRestore(indebted []*holdings.Holding, keepFirst bool, find func(holdings.Reading) *Found) (plan []*rereading) {
	var shares []*holdings.Share
	for _, h := range indebted {
		shares = append(shares, h.Shares...)
	}
	given := holdings.RowsGiven(shares)
	for _, h := range indebted {
		wins, needed := true, map[*holdings.Share]bool{}
		for _, s := range slices.Backward(h.Shares) {
			if s.Applied || s.InDebt() {
				needed[s] = wins
				wins = wins && (keepFirst || !s.Applied || s.Source == "" || find(s.Reading) != nil)
			}
		}
		overruled, orderOf := false, readingOrder(h, keepFirst)
		for _, s := range h.Shares {
			wins, counts := needed[s]
			if !counts || !s.InDebt() && !overruled || find(s.Reading) == nil {
				continue
			}
			r := &rereading{Found: find(s.Reading), gave: given[s.Source], Reread: buffer.Reread{Order: orderOf(s), Homes: []schema.Hour{h.Partition}}}
			if r.Line > s.Line {
				r.Found = &Found{s.Reading, r.At}
			}
			if wins {
				r.Wins, overruled = []schema.Hour{h.Partition}, !keepFirst
			}
			plan = append(plan, r)
		}
	}
	slices.SortStableFunc(plan, func(a, b *rereading) int { return cmp.Compare(a.Order, b.Order) })
	return joinReadings(plan)
}

// readingOrder tells where each share of a holding stands in the order of reading.
//
// From a drop outside its range, a rebuild takes only the retries. The feed may read the drop's other rows much later,
// when newer drops have already given those events their first copies. So under keep: first, a share that a rebuild
// has made of retries alone is read after the newer drops.
func readingOrder(h *holdings.Holding, keepFirst bool) func(*holdings.Share) holdings.Stamp {
	var lastFirst holdings.Stamp
	for _, s := range h.Shares {
		if s.First {
			lastFirst = s.Order
		}
	}
	return func(s *holdings.Share) holdings.Stamp {
		if keepFirst && !s.First && s.Order < h.Rebuilt && h.Rebuilt < lastFirst {
			return lastFirst + 1
		}
		return s.Order
	}
}

// joinReadings takes a plan with one reading for each drop and partition, and makes one of those of a
// drop that follow one another.
func joinReadings(plan []*rereading) (joined []*rereading) {
	homes := map[string][]schema.Hour{}
	for _, r := range plan {
		homes[r.Source] = append(homes[r.Source], r.Homes...)
	}
	ahead := maps.Clone(homes)
	for _, r := range plan {
		if last := len(joined) - 1; last >= 0 && joined[last].Reading == r.Reading {
			joined[last].Wins = append(joined[last].Wins, r.Wins...)
		} else {
			r.Homes, joined = homes[r.Source], append(joined, r)
		}
		ahead[r.Source] = ahead[r.Source][1:]
		joined[len(joined)-1].Later = ahead[r.Source]
	}
	return joined
}

// placeAmong puts each reading of a plan behind the buffered rows that were first read before it or with it.
func placeAmong(places []buffer.Place, plan []*rereading, indebted []*holdings.Holding) {
	orders, planned := map[string]holdings.Stamp{}, bySource(plan)
	for _, h := range indebted {
		for _, s := range h.Shares {
			if s.InDebt() && !s.Absorbed && planned[s.Source] == nil { // its rows may be in a state from a backup
				orders[s.Source] = s.Order
			}
		}
	}
	own := map[string]uint64{}
	for i, p := range places {
		if p.Order != 0 {
			own[p.Source] = max(own[p.Source], p.Seq)
		}
		places[i].Order = cmp.Or(p.Order, orders[p.Source], math.MaxInt64)
	}
	slices.SortFunc(places, func(a, b buffer.Place) int { return cmp.Compare(a.Order, b.Order) })
	var after uint64
	for _, r := range plan {
		for ; len(places) > 0 && places[0].Order < r.Order; places = places[1:] {
			after = max(after, places[0].Seq)
		}
		after = max(after, own[r.Source])
		r.After = after
	}
}

// bySource joins the readings of one drop, which a plan has more than once if partitions differ on their order.
func bySource(plan []*rereading) map[string]*buffer.Reread {
	joined := map[string]*buffer.Reread{}
	for _, r := range plan {
		wins := slices.Concat(cmp.Or(joined[r.Source], new(buffer.Reread)).Wins, r.Wins)
		joined[r.Source] = &buffer.Reread{Homes: r.Homes, Wins: wins}
	}
	return joined
}
