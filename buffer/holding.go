package buffer

import (
	"bytes"

	"github.com/baler/baler/internal/holdings"
	"github.com/baler/baler/internal/schema"
)

// An openHolding is one that a transaction has loaded, and writes at its end.
type openHolding struct {
	*holdings.Holding
	shares map[string]*holdings.Share
	// lastRouted is the order of the last share that routing has made for a first reading. It covers earlier
	// transactions too once hasLookedBack is set.
	lastRouted    holdings.Stamp
	hasLookedBack bool
}

func open(h *holdings.Holding) *openHolding { return &openHolding{Holding: h, shares: h.BySource()} }

// readHolding returns a copy of a partition's holding, which is empty if the state has none.
func (t *txn) readHolding(p schema.Hour) *holdings.Holding {
	if changed := t.holdings[p]; changed != nil {
		return changed.Holding
	}
	stored := t.getBytes(holdingBucket, hourKey(p))
	if stored == nil {
		return &holdings.Holding{Partition: p}
	}
	decoded, err := holdings.Decode(stored)
	if err != nil {
		t.damaged("%v", err)
		return &holdings.Holding{Partition: p}
	}
	return decoded[0]
}

// holding returns a partition's holding, to be changed.
func (t *txn) holding(p schema.Hour) *openHolding {
	if t.holdings[p] == nil {
		t.holdings[p] = open(t.readHolding(p))
	}
	return t.holdings[p]
}

// shareOf returns a reading's share, which is new if it had none.
func (t *txn) shareOf(p schema.Hour, reading holdings.Reading) *holdings.Share {
	h := t.holding(p)
	share := h.shares[reading.Source]
	if share == nil {
		share = &holdings.Share{Reading: reading, Order: t.stamp()}
		h.Shares, h.shares[reading.Source] = append(h.Shares, share), share
	}
	if reading.Line < share.Line { // the drop was read from further up this time
		share.Line, share.Rows = reading.Line, max(share.Rows, reading.Rows)
	}
	return share
}

// hold enters a segment in the holding that it waits for, or with sign -1 takes it out.
func (t *txn) hold(s *segment, sign int) {
	if !s.waitsForHome() {
		return
	}
	t.shareOf(s.Home, s.Origin).Waiting += sign * s.Live.count()
	if s.Stage == newEvents || s.WereNew {
		t.holding(s.Home).Buffered += sign * s.Live.count()
	}
}

// storeHoldings writes those that were changed, and derives from them all that the partitions and
// the accounts say of events. So no figure can drift from another.
func (t *txn) storeHoldings() {
	counts := &t.header.Counts
	for hour, h := range t.holdings {
		if t.isRetired(hour) {
			continue
		}
		h.Tidy()
		read, unread := h.Figures(t.backlog(hour).New)
		counts.Published += int64(read.Published - h.Own.Entered.Published)
		counts.Duplicates += int64(read.Duplicates - h.Own.Entered.Duplicates)
		h.Own.Entered = read

		p := t.partition(hour)
		p.Files, p.Changed, p.Removed, p.Withdrawn = h.Files, h.Changed, h.Removed, h.Withdrawn
		p.Erased, p.Purged = h.Erased, h.Purged
		p.Lost, p.WrittenOff, p.Loss, p.InDebt = h.Lost(), h.WrittenOff, h.Loss(), h.InDebt()
		p.Duplicates, p.Unclaimed, p.UnclaimedDuplicates = read.Duplicates+unread.Duplicates, unread.Published, unread.Duplicates
		t.putPartition(p)
		if h.Lost() == h.WrittenOff {
			t.deleteAll(lostBucket, hourKey(hour))
		}
		if encoded := h.Encode(); !bytes.Equal(encoded, t.getBytes(holdingBucket, hourKey(hour))) {
			t.putBytes(holdingBucket, hourKey(hour), encoded)
			t.header.Unwritten = with(t.header.Unwritten, hour.Day())
		}
	}
	counts.Rows = counts.Published + counts.Buffered + counts.Duplicates + counts.Rejects + counts.Retired
}

// Holdings are the state's side of the record of what the table holds.
type Holdings struct{ buffer *Buffer }

// Holdings returns the state's side of the record of what the table holds.
func (b *Buffer) Holdings() Holdings { return Holdings{b} }

// Of returns a partition's holding, which is empty if the state has none.
func (s Holdings) Of(p schema.Hour) (h *holdings.Holding, err error) {
	err = s.buffer.view(func(t *txn) { h = t.readHolding(p) })
	return h, err
}

// Adopt replaces holdings with what holdings.Reconcile has made of them. Every home that was
// chosen by other files is looked up again.
func (s Holdings) Adopt(adopted []*holdings.Holding) error {
	if len(adopted) == 0 {
		return nil
	}
	return s.buffer.update(func(t *txn) { t.adopt(s.buffer.def, adopted) })
}

// Marks returns, for each day that starts in a range, the mark that the table's record had when the
// state last wrote it.
func (s Holdings) Marks(within schema.Range) (marks map[schema.Hour]holdings.Mark, err error) {
	marks = map[schema.Hour]holdings.Mark{}
	return marks, s.buffer.view(func(t *txn) {
		c := t.bucket(dayBucket).Cursor()
		for key, value := c.Seek(hourKey(within.From)); key != nil && keyHour(key) <= within.To; key, value = c.Next() {
			if mark := new(holdings.Mark); t.decode(dayBucket, key, value, mark) {
				marks[keyHour(key)] = *mark
			}
		}
	})
}

// Unwritten returns the days whose record in the table is behind.
func (s Holdings) Unwritten() (days []schema.Hour, err error) {
	err = s.buffer.view(func(t *txn) { days = t.header.Unwritten })
	return days, err
}

// Record returns what the table's record of a day should be.
func (s Holdings) Record(day schema.Hour) (record []byte, err error) {
	err = s.buffer.view(func(t *txn) {
		for p := day; p < day+24; p++ {
			record = append(record, t.getBytes(holdingBucket, hourKey(p))...)
		}
	})
	return record, err
}

// Written notes that the table has the Record of some days, under these marks.
func (s Holdings) Written(marks map[schema.Hour]holdings.Mark) error {
	if len(marks) == 0 {
		return nil
	}
	return s.buffer.update(func(t *txn) {
		for day, mark := range marks {
			t.put(dayBucket, hourKey(day), mark)
			t.header.Unwritten = without(t.header.Unwritten, day)
		}
	})
}

// Outdate notes that the table's record of some days is not the state's, so that it is written
// again. From then on, a partition of theirs that the record lacks is lost, and not removed.
func (s Holdings) Outdate(days []schema.Hour) error {
	if len(days) == 0 {
		return nil
	}
	return s.buffer.update(func(t *txn) {
		for _, day := range days {
			t.put(dayBucket, hourKey(day), holdings.Mark{Size: -1})
			t.header.Unwritten = with(t.header.Unwritten, day)
		}
	})
}

// Plan returns the holding to write down before a file is published.
func (s Holdings) Plan(intent schema.Intent) (plan *holdings.Holding, err error) {
	err = s.buffer.view(func(t *txn) {
		p := t.partition(intent.Partition)
		plan = &holdings.Holding{
			Partition: p.Hour, Files: intent.After(p.Files), Withdrawn: p.Withdrawn + intent.Erased, Erased: p.Erased + intent.Erased,
			Changed: t.header.Clock + 1, Planned: true, Amends: intent.Erased > 0,
		}
	})
	return plan, err
}
