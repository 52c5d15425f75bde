package feed

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/internal/cleanup"
	"github.com/baler/baler/internal/holdings"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
)

// A mender puts right what the inventory has found: it absorbs the files that no holding has, and
// reads again the drops that a partition is owed. It goes before any other row is routed, so that
// each event finds its home, and each tie its winner, as if nothing had happened.
type mender struct {
	*Feed
	landing storage.FS
}

func (f *Feed) mender() mender { return mender{f, storage.Throttle(f.landingFS, f.keepPace)} }

func (m mender) mend(ctx context.Context) error {
	if err := m.routeSalvaged(ctx); err != nil {
		return err
	}
	for {
		due, strangers, err := m.work()
		if err != nil || len(due)+len(strangers) == 0 {
			return err
		}
		differed := false
		for _, p := range slices.Concat(due, strangers) {
			found, err := m.stock.compare(m.reach(p))
			if differed = differed || found; err != nil {
				return err
			}
		}
		if !differed {
			if err := m.absorbStrangers(ctx, strangers); err != nil {
				return err
			}
			return m.restore(ctx, due)
		}
	}
}

// reach returns the partitions that mending one may touch: a row that is read again may land a
// window away, and have its home a window from there.
func (m mender) reach(p schema.Hour) schema.Range {
	window, _ := m.buffer.Holdings().WidestWindow() // a damaged state fails the next call too
	return m.def().Layout().Around(p, 2*max(window, m.def().Window))
}

// work returns the partitions whose debts are due and those that have strangers, but for any whose
// rows could not be routed now.
func (m mender) work() (due, strangers []schema.Hour, err error) {
	if due, err = m.buffer.Holdings().Due(); err != nil {
		return nil, nil, err
	}
	unknown, err := m.unknown()
	waits := func(p schema.Hour) bool { return slices.ContainsFunc(unknown, m.reach(p).Overlaps) }
	return slices.DeleteFunc(due, waits), slices.DeleteFunc(slices.Sorted(maps.Keys(m.stock.strangers)), waits), err
}

// restore pays what it can of the debts of some partitions, and tells of the rest.
func (m mender) restore(ctx context.Context, due []schema.Hour) error {
	indebted, err := m.holdingsOf(due, func(h *holdings.Holding) bool { return h.InDebt() && !h.Removed })
	if err != nil {
		return err
	}
	var paid []*rereading
	if len(indebted) > 0 {
		find, err := m.finderFor(indebted)
		if err != nil {
			return err
		}
		plan := planRestore(indebted, m.def().KeepFirst, find)
		if m.setbacks.drops != nil && m.landingIsDown() {
			return m.setbacks.drops
		}
		if err := m.buffer.Holdings().MakeWay(due, bySource(plan)); err != nil {
			return err
		}
		places, err := m.buffer.Holdings().Places()
		if err != nil {
			return err
		}
		placeAmong(places, plan, indebted)
		if len(plan) > 0 {
			m.log.Info("restoring partitions from their drops", "partitions", len(indebted), "drops", len(plan))
		}
		if paid, err = m.readAgain(ctx, plan); err != nil {
			return err
		}
	}
	if err := m.buffer.Holdings().Settle(due, bySource(paid)); err != nil {
		return err
	}
	if len(paid) > 0 {
		if err := m.publishReread(ctx, m.near(due)); err != nil {
			return err
		}
	}
	return cmp.Or(m.stock.record(), m.tellOfLosses(due))
}

func (m mender) holdingsOf(partitions []schema.Hour, wanted func(*holdings.Holding) bool) (found []*holdings.Holding, err error) {
	for _, p := range partitions {
		h, err := m.buffer.Holdings().Of(p)
		if err != nil {
			return nil, err
		}
		if wanted(h) {
			found = append(found, h)
		}
	}
	return found, nil
}

// finderFor returns a find that takes a drop which cannot be read for gone, and notes the setback.
func (m mender) finderFor(all []*holdings.Holding) (func(holdings.Reading) *foundDrop, error) {
	var shares []*holdings.Share
	for _, h := range all {
		shares = append(shares, h.Shares...)
	}
	finder, err := newDropFinder(m.landing, m.buffer, shares)
	finder.archive = cleanup.New(m.landing, m.cfg)
	return func(r holdings.Reading) *foundDrop {
		found, err := finder.find(r)
		if err != nil {
			finder.found[r.Source], m.setbacks.drops = nil, cmp.Or(m.setbacks.drops, err)
		}
		return found
	}, err
}

func wholeDrop(drop string, r *buffer.Record) *foundDrop {
	return &foundDrop{holdings.Reading{Source: string(r.Source()), Path: drop, Size: r.Size}, drop}
}

// near returns a test of whether a partition is within the window of any of some, which are in order.
func (m mender) near(partitions []schema.Hour) func(schema.Hour) bool {
	return func(p schema.Hour) bool {
		window := m.def().Around(p)
		at, _ := slices.BinarySearch(partitions, window.From)
		return at < len(partitions) && window.Has(partitions[at])
	}
}

// publishReread routes the rows that were read again, and flushes some partitions.
func (m mender) publishReread(ctx context.Context, wanted func(schema.Hour) bool) error {
	if _, err := m.compareHomes(); err != nil {
		return err
	}
	backlogs, err := m.routeSome(ctx, true)
	if err != nil {
		return err
	}
	return m.publish(ctx, backlogs, func(b buffer.Backlog) due { return due{allRows: wanted(b.Partition), corrections: wanted(b.Partition)} })
}

func (m mender) tellOfLosses(partitions []schema.Hour) error {
	for _, hour := range partitions {
		p, err := m.buffer.Partition(hour)
		if err != nil {
			return err
		}
		if p.Loss.Size() > 0 {
			m.log.Error("lost events cannot be restored, since their drops are gone or no longer give the same rows; put the files, the drops or the settings back, or run `baler replay --accept-loss --from "+
				hour.String()+" --to "+hour.String()+"`", "partition", m.def().Layout().Dir(hour), "events", p.Loss.Events, "drops", p.Loss.Drops, "first_drop", p.Loss.Drop)
		}
	}
	return nil
}

// tryAgain makes the losses in a range due once more. With revive, so are the removed partitions
// that have a drop of their own left.
func (m mender) tryAgain(within schema.Range, revive bool) error {
	partitions, err := m.buffer.Partitions(within)
	if err != nil {
		return err
	}
	var due, removed []schema.Hour
	for _, p := range partitions {
		if p.Loss.Size() > 0 {
			due = append(due, p.Hour)
		} else if p.Removed && p.InDebt && revive {
			removed = append(removed, p.Hour)
		}
	}
	revivable, err := m.revivable(removed)
	return cmp.Or(err, m.buffer.Holdings().MakeDue(append(due, revivable...)))
}

// revivable returns those of some removed partitions for which a drop is left that gave them events.
func (m mender) revivable(removed []schema.Hour) (found []schema.Hour, err error) {
	all, err := m.holdingsOf(removed, (*holdings.Holding).InDebt)
	if err != nil || len(all) == 0 {
		return nil, err
	}
	find, err := m.finderFor(all)
	for _, h := range all {
		if err == nil && slices.ContainsFunc(h.Shares, func(s *holdings.Share) bool { return s.First && find(s.Reading) != nil }) {
			found = append(found, h.Partition)
		}
	}
	return found, err
}
