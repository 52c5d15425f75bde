package buffer

import (
	"cmp"
	"slices"

	"github.com/baler/baler/internal/holdings"
	"github.com/baler/baler/internal/schema"
)

// A Reread marks rows that are read once more, from a drop or from a file that does not belong
// where it is. The accounts do not count them again.
type Reread struct {
	// After is the place of the last buffered rows that were first read before them, or 0. They go
	// ahead of all the rest.
	After uint64 `json:"after,omitempty"`
	// Order is that of their reading. It is 0 for the rows of a file.
	Order holdings.Stamp `json:"order,omitempty"`
	// Homes are the partitions that they are read for.
	Homes []schema.Hour `json:"homes,omitempty"`
	// Wins are those of the Homes in which they win a tie.
	Wins []schema.Hour `json:"wins,omitempty"`
	// Later are those of the Homes that have them at a later place in their order of reading, as
	// one may after a rebuild. The drop is read once more for those, so they get nothing this time.
	Later []schema.Hour `json:"later,omitempty"`
}

// Due returns the partitions whose debts may now be paid: they are new, or a drop has come back.
func (s Holdings) Due() (due []schema.Hour, err error) {
	err = s.buffer.view(func(t *txn) { due = t.header.Restores })
	return due, err
}

// MakeDue has the debts of some partitions tried again. One that was removed then counts as lost.
func (s Holdings) MakeDue(partitions []schema.Hour) error {
	if len(partitions) == 0 {
		return nil
	}
	return s.buffer.update(func(t *txn) {
		for _, p := range partitions {
			if t.partition(p).Removed {
				t.holding(p).Removed, t.holding(p).Changed = false, t.stamp()
			}
			t.header.Restores = with(t.header.Restores, p)
		}
	})
}

// MakeWay takes the homes from the rows that wait near some partitions, so that rows which are read
// again can go ahead of them. Where a reading that is planned, by source, is to win ties, any of its
// rows that are in the buffer already lose them from now on.
func (s Holdings) MakeWay(partitions []schema.Hour, planned map[string]*Reread) error {
	return s.buffer.update(func(t *txn) {
		for _, p := range partitions {
			t.unroute(s.buffer.def.Around(p))
			for _, share := range t.holding(p).Shares {
				reread := planned[share.Source]
				hadItsTurn := reread != nil && share.Doubted && share.Waiting == 0 // and a new state is reading it for the first time
				share.Absorbed = share.Absorbed || reread.winsIn(p) || hadItsTurn
			}
			t.yieldEvents(p, planned)
		}
	})
}

// yieldEvents counts a partition's buffered events among its lost ones, if a rereading is about to go ahead of them
// with the same rows. Counted twice, they would hide as many events that are really lost.
func (t *txn) yieldEvents(p schema.Hour, planned map[string]*Reread) {
	if h := t.holding(p); h.Lost() == 0 || h.Buffered == 0 {
		return
	}
	for _, s := range t.segments(unrouted, 0) {
		if s.WereNew && s.Home == p && planned[s.Origin.Source].winsIn(p) {
			t.removeSegment(s)
			s.WereNew = false
			t.addSegment(s)
		}
	}
}

// piece sorts rereadings that follow the same rows by their first order, so that those which an
// interrupted restore has left in the buffer do not go ahead of an earlier drop.
func (r *Reread) piece(seq uint64) []byte {
	return be.AppendUint64(be.AppendUint64(slices.Clone(afterPieces), uint64(r.Order)), seq)
}

func (r *Reread) winsIn(p schema.Hour) bool { return r != nil && slices.Contains(r.Wins, p) }

// A Place is where some buffered rows stand in the order of reading.
type Place struct {
	Source string
	Seq    uint64
	// Order is that of their share, or 0 if they have never been routed.
	Order holdings.Stamp
}

// Places returns those of the buffered rows that have yet to have their turn, and of those that the
// buffer has lost.
func (s Holdings) Places() (places []Place, err error) {
	err = s.buffer.view(func(t *txn) {
		shares := map[schema.Hour]map[string]*holdings.Share{}
		for _, seg := range records[segment](t, segmentBucket, nil) {
			place := Place{Source: seg.Origin.Source, Seq: seg.Seq}
			if seg.waitsForHome() {
				if shares[seg.Home] == nil {
					shares[seg.Home] = t.readHolding(seg.Home).BySource()
				}
				share := shares[seg.Home][place.Source]
				if place.Order = share.Order; share.Absorbed {
					continue
				}
			}
			if seg.Stage != rejects {
				places = append(places, place)
			}
		}
		for _, p := range t.header.Restores {
			for _, share := range t.readHolding(p).Shares {
				hadItsTurn := share.Absorbed && share.Applied
				if share.Owed > 0 && !hadItsTurn && t.lostReading(share.Source).Seq > 0 {
					places = append(places, Place{share.Source, t.lostReading(share.Source).Seq, share.Order})
				}
			}
		}
	})
	return places, err
}

// NoteRenamed records the paths that some drops have now, by those under which they were read,
// before they are moved to the archive. homes are the partitions that have shares of them.
func (s Holdings) NoteRenamed(paths map[string]string, homes []schema.Hour) error {
	if len(paths) == 0 {
		return nil
	}
	return s.buffer.update(func(t *txn) {
		for _, p := range homes {
			for _, share := range t.holding(p).Shares {
				share.Renamed = cmp.Or(paths[share.Path], share.Renamed)
			}
		}
	})
}

// Settle ends an attempt to pay the debts of some partitions. paid has, by source, the readings that
// were read again and routed.
func (s Holdings) Settle(partitions []schema.Hour, paid map[string]*Reread) error {
	return s.buffer.update(func(t *txn) {
		for _, p := range partitions {
			t.header.Restores = without(t.header.Restores, p)
			for _, share := range t.holding(p).Shares {
				reread := paid[share.Source]
				share.Present = reread != nil && share.InDebt() && slices.Contains(reread.Homes, p)
				if reread.winsIn(p) {
					share.Doubted, share.Owed, share.Present, share.Accepted = false, 0, false, false
				}
			}
		}
	})
}

// Accept writes off what the partitions in a range lack, and returns how many events that is.
func (s Holdings) Accept(within schema.Range) (events int, err error) {
	err = s.buffer.update(func(t *txn) {
		for _, p := range t.partitions(within) {
			if p.Loss != (holdings.Loss{}) {
				events += p.Loss.Size()
				t.holding(p.Hour).Accept()
			}
		}
	})
	return events, err
}

// noteReturns makes due the partitions that are owed a drop which has just been found.
func (t *txn) noteReturns(def *schema.Table, found []*Receipt) {
	near := map[schema.Hour][]*Receipt{}
	for _, r := range found {
		for _, landed := range slices.Concat(r.Record.Partitions, r.Record.Original) {
			near[landed] = append(near[landed], r)
		}
	}
	for landed, receipts := range near {
		for _, p := range t.partitions(def.Around(landed)) {
			if !p.InDebt || slices.Contains(t.header.Restores, p.Hour) {
				continue
			}
			owed := map[string]bool{}
			for _, share := range t.readHolding(p.Hour).Shares {
				if share.InDebt() {
					owed[share.Source], owed[share.Path] = true, true
				}
			}
			if slices.ContainsFunc(receipts, func(r *Receipt) bool { return owed[string(r.Record.Source())] || owed[r.Drop] }) {
				t.header.Restores = with(t.header.Restores, p.Hour)
			}
		}
	}
}

// Feeders returns the shares of the drops that a partition's files may reflect. Where the homes of
// retries are not on record, any drop that landed within the window may be one.
func (s Holdings) Feeders(p schema.Hour) (shares []*holdings.Share, err error) {
	err = s.buffer.view(func(t *txn) {
		h := t.readHolding(p)
		shares = slices.Concat(h.Shares, t.guessedNeighbours(s.buffer.def, h))
	})
	return shares, err
}

func (t *txn) guessedNeighbours(def *schema.Table, h *holdings.Holding) (guessed []*holdings.Share) {
	if !h.Unrecorded {
		return nil
	}
	known := h.BySource()
	for _, p := range t.partitions(def.Around(h.Partition)) {
		for _, s := range t.readHolding(p.Hour).Shares {
			if s.Guessed && known[s.Source] == nil {
				known[s.Source] = s
				guessed = append(guessed, &holdings.Share{Reading: s.Reading, Order: s.Order, Applied: true})
			}
		}
	}
	return guessed
}

// doubtNeighbours adds the debts that a lost file has where the homes of retries are not on record.
func (t *txn) doubtNeighbours(def *schema.Table, h *holdings.Holding) {
	if !slices.ContainsFunc(h.Shares, func(s *holdings.Share) bool { return s.Guessed && s.Doubted && !s.Accepted }) {
		return
	}
	for _, s := range t.guessedNeighbours(def, h) {
		s.Doubted, s.Applied = true, len(h.Files) > 0
		h.Shares = append(h.Shares, s)
	}
	slices.SortStableFunc(h.Shares, func(a, b *holdings.Share) int { return cmp.Compare(a.Order, b.Order) })
	t.holdings[h.Partition] = open(h)
}

// retire forgets the drops of a removed partition, none of which is left, and the retries that waited for it.
func (t *txn) retire(p schema.Hour) {
	for _, s := range t.segments(parked, p) {
		t.removeSegment(s)
	}
	h := t.holding(p)
	for _, share := range h.Shares {
		h.Own.Unshared += share.Seen + share.Retried
	}
	h.Accept()
	h.Shares, h.Unrecorded = nil, true
	clear(h.shares)
}
