package buffer

import (
	"math"
	"slices"

	"github.com/baler/baler/internal/holdings"
)

// salvagedKey is in the header's bucket from when rows are salvaged until they have been routed.
var salvagedKey = []byte("salvaged")

// RouteSalvaged has salvaged rows pay the debts that the table's holdings have for them, if there are
// such rows. It calls route, which must call Moment.Route with ThroughReread. The state must have been
// compared with the table's records, and no debt may be paid from the drops before this.
func (b *Buffer) RouteSalvaged(route func() error) error {
	var due bool
	if err := b.view(func(t *txn) { t.get(headerBucket, salvagedKey, &due) }); err != nil || !due {
		return err
	}
	if err := b.update((*txn).reopenTies); err != nil {
		return err
	}
	if err := route(); err != nil {
		return err
	}
	return b.update(func(t *txn) {
		t.delete(headerBucket, salvagedKey)
		t.closePieces()
	})
}

// reopenTies lets the rows of a reading that was published in part win ties again, wherever all the
// later readings that the files reflect were salvaged whole. Those then overrule it as they did before.
func (t *txn) reopenTies() {
	// whole has the place of each such reading among the salvaged rows.
	whole := map[string]uint64{}
	for _, s := range t.segments(unrouted, 0) {
		if s.Salvaged == asReading && !s.Returned && len(t.lostReading(s.Origin.Source).Unsalvaged) == 0 {
			whole[s.Origin.Source] = s.Seq
		}
	}
	for _, p := range t.header.Restores {
		shares := t.holding(p).Shares
		first, next := len(shares), uint64(math.MaxUint64)
		for i, share := range slices.Backward(shares) {
			place, isWhole := whole[share.Source]
			if share.Applied && place > next { // the drop was read once more, after a later one that it must not overrule
				share.Absorbed = true
				break
			}
			if share.Owed > 0 {
				first = i
			}
			if isWhole {
				next = min(next, place)
			} else if share.Applied {
				break
			}
		}
		for _, share := range shares[first:] {
			share.Absorbed = false
		}
	}
}

// enterSalvaged is the part of enter for salvaged rows that are routed for the first time. They pay
// their share's debt unless they may be copies that the files reflect already, which must lose ties.
func (t *txn) enterSalvaged(p *piece, share *holdings.Share) (wins bool) {
	kind, n := p.source.Salvaged, p.rows.count()
	stillWaiting := p.stage == newEvents || kind != asReading && n <= share.Owed
	if kind == asSpare && p.stage == retries && (!share.Absorbed || !stillWaiting) {
		p.routed = nil
		return false
	}
	if wins = !share.Absorbed || stillWaiting; wins {
		unpayable := min(share.Owed, t.lostReading(share.Source).Unsalvaged[p.home])
		share.Owed = max(unpayable, share.Owed-n)
	}
	return wins
}

// closePieces prepares for the drops of salvaged pieces to be read. Their rows then take the place
// of the pieces in the accounts, and lose ties, since the pieces have their turn.
func (t *txn) closePieces() {
	for _, s := range t.allSegments() {
		if s.Salvaged != asPiece || s.Counted || s.Retried || s.Stage == unrouted || s.Stage == rejects {
			continue
		}
		share := t.shareOf(s.Home, s.Origin)
		share.Inherited, share.Seen = max(share.Inherited, share.Seen), 0
		share.Absorbed = share.Absorbed || !share.InDebt()
		t.removeSegment(s)
		s.Counted = true
		t.addSegment(s)
	}
}
