package feed

import (
	"context"
	"maps"
	"slices"

	"github.com/baler/baler/internal/holdings"
	"github.com/baler/baler/internal/rejects"
	"github.com/baler/baler/internal/schema"
)

// restoreRejects brings back from the drops what the log of rejects lacks, and records the rest as
// lost. It writes off the losses in a range, and returns how many rejects that is.
func (m mender) restoreRejects(ctx context.Context, accept schema.Range) (accepted int, err error) {
	audit, err := m.auditRejects()
	if err == nil {
		audit, err = m.readRejectsAgain(ctx, audit)
	}
	if err != nil {
		return 0, err
	}
	lost := map[string]int{}
	for _, loss := range audit.Losses() {
		if loss.Within(accept) && m.setbacks.drops == nil { // a drop that could not be read may yet have them
			accepted += loss.Rejects
		} else {
			lost[loss.Drop] = loss.Rejects
		}
	}
	// The damage stays for as long as a loss does, since it is all that would tell a new state of that.
	if losses, sum := rejectLosses(lost); sum > 0 {
		m.log.Error("lost rejects cannot be restored; put the log of rejects or the drops back, or run `baler replay --accept-loss`",
			"rejects", sum, "first_drop", losses[0].Drop, "damage", audit.Damage)
	} else if audit.Damage != "" {
		m.log.Warn("mending the log of rejects", "damage", audit.Damage)
		if err := rejects.Mend(m.tableFS, m.table); err != nil {
			return 0, err
		}
	}
	changes := audit.changes(lost)
	if len(changes.Drops) == 0 && changes.Complete == audit.book.Complete {
		return accepted, nil
	}
	// The table's lock is renewed first, since a baler that has lost it cannot vouch for the log.
	if err := m.table.Renew(); err != nil {
		return 0, err
	}
	return accepted, m.buffer.ReviseRejectBook(changes)
}

func (m mender) auditRejects() (*RejectAudit, error) {
	if err := m.storeRejects(0); err != nil {
		return nil, err
	}
	book, err := m.buffer.RejectBook()
	if err != nil {
		return nil, err
	}
	return AuditRejects(m.tableFS, book)
}

// readRejectsAgain reads the drops that have open rejects and of which the log lacks lines. It
// returns the audit as it then stands.
func (m mender) readRejectsAgain(ctx context.Context, audit *RejectAudit) (*RejectAudit, error) {
	wanted := new(holdings.Holding)
	for _, drop := range slices.Sorted(maps.Keys(audit.book.Drops)) {
		if account := audit.book.Drops[drop]; account.Open > 0 && account.Lines > audit.logged[drop].Lines {
			for _, reading := range account.Readings {
				wanted.Shares = append(wanted.Shares, &holdings.Share{Reading: reading})
			}
		}
	}
	if len(wanted.Shares) == 0 {
		return audit, nil
	}
	find, err := m.finderFor([]*holdings.Holding{wanted})
	if err != nil {
		return nil, err
	}
	var plan []*rereading
	for _, s := range wanted.Shares {
		// Two drops may have had the same content, and each has its own rejects in the log.
		if found := find(s.Reading); found != nil {
			plan = append(plan, &rereading{foundDrop: &foundDrop{s.Reading, found.at}, rejectsOnly: true})
		}
	}
	if m.setbacks.drops != nil && m.landingIsDown() {
		return nil, m.setbacks.drops
	}
	if len(plan) == 0 {
		return audit, nil
	}
	m.log.Warn("the log of rejects lacks some; restoring them from their drops", "drops", len(plan))
	if _, err := m.readAgain(ctx, plan); err != nil {
		return nil, err
	}
	return m.auditRejects()
}

// checkRejects is restoreRejects with no loss accepted.
func (f *Feed) checkRejects(ctx context.Context) error {
	_, err := f.mender().restoreRejects(ctx, nothing)
	return err
}

// settleRejects is restoreRejects for a replay. Only one that has skipped no drop accepts a loss.
func (r *replay) settleRejects(ctx context.Context, whole bool) error {
	accept := nothing
	if r.AcceptLoss && whole {
		accept = r.Range
	}
	accepted, err := r.mender().restoreRejects(ctx, accept)
	r.acceptedRejects += accepted
	return err
}
