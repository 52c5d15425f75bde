// Package mend puts right what an inventory has found: it absorbs the files that no holding has, and
// reads again the drops that a partition or the log of rejects is owed.
package mend

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/baler/baler/internal/flush"
	"github.com/baler/baler/internal/holdings"
	"github.com/baler/baler/internal/intake"
	"github.com/baler/baler/internal/inventory"
	"github.com/baler/baler/internal/schema"
)

// A Mender goes before any other row is routed, so that each event finds its home, and each tie its
// winner, as if nothing had happened.
type Mender struct {
	Flusher   *flush.Flusher
	Intake    intake.Intake
	Inventory *inventory.Inventory
	// Exclusive runs work while no drop is taken in, since rows that are read again must find their
	// place among the buffered ones.
	Exclusive func(work func() error) error
}

func (m *Mender) def() *schema.Table { return m.Inventory.Buffer.Table() }

// Mend does all that is due.
func (m *Mender) Mend(ctx context.Context) error {
	if err := m.routeSalvaged(ctx); err != nil {
		return err
	}
	if due, strangers, err := m.work(); err != nil || len(due)+len(strangers) == 0 {
		return err
	}
	return m.Exclusive(func() error { return m.mend(ctx) })
}

// routeSalvaged finds the homes of salvaged rows, so that no drop is sought or reported lost for what the buffer has.
func (m *Mender) routeSalvaged(ctx context.Context) error {
	return m.Inventory.Buffer.RouteSalvaged(func() error {
		moment, err := m.Inventory.Buffer.Moment()
		for differed := true; differed && err == nil; {
			differed, err = m.Flusher.CompareHomes(ctx)
		}
		if err == nil {
			_, err = m.Flusher.Route(ctx, moment, true)
		}
		return err
	})
}

func (m *Mender) mend(ctx context.Context) error {
	for {
		due, strangers, err := m.work()
		if err != nil || len(due)+len(strangers) == 0 {
			return err
		}
		differed := false
		for _, p := range slices.Concat(due, strangers) {
			found, err := m.Inventory.Compare(ctx, m.reach(p))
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
func (m *Mender) reach(p schema.Hour) schema.Range {
	window, _ := m.Inventory.Buffer.Holdings().WidestWindow() // a damaged state fails the next call too
	return m.def().Layout().Around(p, 2*max(window, m.def().Window))
}

// work returns the partitions whose debts are due and those that have strangers, but for any whose
// rows could not be routed now.
func (m *Mender) work() (due, strangers []schema.Hour, err error) {
	if due, err = m.Inventory.Buffer.Holdings().Due(); err != nil {
		return nil, nil, err
	}
	unknown, err := m.Flusher.Unknown()
	waits := func(p schema.Hour) bool { return slices.ContainsFunc(unknown, m.reach(p).Overlaps) }
	return slices.DeleteFunc(due, waits), slices.DeleteFunc(slices.Sorted(maps.Keys(m.Inventory.Strangers)), waits), err
}

// restore pays what it can of the debts of some partitions, and tells of the rest.
func (m *Mender) restore(ctx context.Context, due []schema.Hour) error {
	indebted, err := m.holdingsOf(due, func(h *holdings.Holding) bool { return h.InDebt() && !h.Removed })
	if err != nil {
		return err
	}
	var paid []*rereading
	if len(indebted) > 0 {
		find, err := m.finderFor(ctx, indebted)
		if err != nil {
			return err
		}
		plan := planRestore(indebted, m.def().KeepFirst, find)
		if m.Inventory.Setbacks.Drops != nil && m.Intake.LandingIsDown() {
			return m.Inventory.Setbacks.Drops
		}
		if err := m.Inventory.Buffer.Holdings().MakeWay(due, bySource(plan)); err != nil {
			return err
		}
		places, err := m.Inventory.Buffer.Holdings().Places()
		if err != nil {
			return err
		}
		placeAmong(places, plan, indebted)
		if len(plan) > 0 {
			m.Inventory.Log.Info("restoring partitions from their drops", "partitions", len(indebted), "drops", len(plan))
		}
		if paid, err = m.readAgain(ctx, plan); err != nil {
			return err
		}
	}
	if err := m.Inventory.Buffer.Holdings().Settle(due, bySource(paid)); err != nil {
		return err
	}
	if len(paid) > 0 {
		if err := m.publishReread(ctx, m.Near(due)); err != nil {
			return err
		}
	}
	return cmp.Or(m.Inventory.Record(ctx), m.tellOfLosses(due))
}

func (m *Mender) holdingsOf(partitions []schema.Hour, wanted func(*holdings.Holding) bool) (found []*holdings.Holding, err error) {
	for _, p := range partitions {
		h, err := m.Inventory.Buffer.Holdings().Of(p)
		if err != nil {
			return nil, err
		}
		if wanted(h) {
			found = append(found, h)
		}
	}
	return found, nil
}

// Near returns a test of whether a partition is within the window of any of some, which are in order.
func (m *Mender) Near(partitions []schema.Hour) func(schema.Hour) bool {
	return func(p schema.Hour) bool {
		window := m.def().Around(p)
		at, _ := slices.BinarySearch(partitions, window.From)
		return at < len(partitions) && window.Has(partitions[at])
	}
}

// publishReread routes the rows that were read again, and flushes some partitions.
func (m *Mender) publishReread(ctx context.Context, wanted func(schema.Hour) bool) error {
	moment, err := m.Inventory.Buffer.Moment()
	if err == nil {
		_, err = m.Flusher.CompareHomes(ctx)
	}
	if err != nil {
		return err
	}
	backlogs, err := m.Flusher.Route(ctx, moment, true)
	if err != nil {
		return err
	}
	return m.Flusher.Publish(ctx, backlogs, flush.Only(wanted))
}

func (m *Mender) tellOfLosses(partitions []schema.Hour) error {
	for _, hour := range partitions {
		p, err := m.Inventory.Buffer.Partition(hour)
		if err != nil {
			return err
		}
		if p.Loss.Size() > 0 {
			m.Inventory.Log.Error("lost events cannot be restored, since their drops are gone or no longer give the same rows; put the files, the drops or the settings back, or run `baler replay --accept-loss --from "+
				hour.String()+" --to "+hour.String()+"`", "partition", m.def().Layout().Dir(hour), "events", p.Loss.Events, "drops", p.Loss.Drops, "first_drop", p.Loss.Drop)
		}
	}
	return nil
}

// TryAgain makes the losses in a range due once more. With revive, so are the removed partitions
// that have a drop of their own left.
func (m *Mender) TryAgain(ctx context.Context, within schema.Range, revive bool) error {
	partitions, err := m.Inventory.Buffer.Partitions(within)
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
	revivable, err := m.Revivable(ctx, removed)
	return cmp.Or(err, m.Inventory.Buffer.Holdings().MakeDue(append(due, revivable...)))
}

// Revivable returns those of some removed partitions for which a drop is left that gave them events.
func (m *Mender) Revivable(ctx context.Context, removed []schema.Hour) (found []schema.Hour, err error) {
	all, err := m.holdingsOf(removed, (*holdings.Holding).InDebt)
	if err != nil || len(all) == 0 {
		return nil, err
	}
	find, err := m.finderFor(ctx, all)
	for _, h := range all {
		if err == nil && slices.ContainsFunc(h.Shares, func(s *holdings.Share) bool { return s.First && find(s.Reading) != nil }) {
			found = append(found, h.Partition)
		}
	}
	return found, err
}
