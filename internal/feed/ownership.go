package feed

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/baler/baler/internal/schema"
)

// ErrOtherState means that the table has turned out to belong with another state than the feed's.
// That can happen if it could not be reached when the feed was opened. Successor opens that state.
var ErrOtherState = errors.New("the table belongs with another state")

// StrandedAdvice says what to do about the states in Overview.Stranded.
const StrandedAdvice = "another state has buffered rows for this table, which nothing publishes: stop baler, " +
	"move that state's folder into an empty one, and name the latter in `baler flush --state`"

// requireOwnState makes sure that a table which has been reached belongs with the feed's state.
func (f *Feed) requireOwnState(def *schema.Table) error {
	f.state.successor = ""
	finder := newFinder(filepath.Dir(f.state.dir), f.cfg, f.env)
	finder.held = f.state.dir
	dir := finder.choose(f.sighting(def))
	if dir == f.state.dir {
		return nil
	}
	f.state.successor = dir
	return fmt.Errorf("%w, %s, which baler uses from now on", ErrOtherState, dir)
}

func (f *Feed) sighting(def *schema.Table) sighting {
	return sighting{reached: true, tableID: def.ID, mark: markOf(f.cfg.Table, f.tableFS)}
}

// recordBinding notes the table that the state is bound to, and tells of any other state that has
// rows for it. A failure is only logged, since a full disk must not stop a flush.
func (f *Feed) recordBinding() {
	here := f.sighting(f.def())
	b, _ := readBinding(f.state.dir)
	if f.every(upkeepEvery, "look for stranded rows") || b.TableID != here.tableID {
		root := filepath.Dir(f.state.dir)
		b.Stranded = newFinder(root, f.cfg, f.env).stranded(f.state.dir, here)
		for _, name := range b.Stranded {
			f.log.Error(StrandedAdvice, "other_state", filepath.Join(root, name))
		}
	}
	b.TableID, b.Mark = here.tableID, here.mark
	if err := b.save(f.state.dir, f.cfg.Table); err != nil {
		f.log.Warn("the table's location was not recorded in the state", "cause", err)
	}
}

// Successor opens the state that ErrOtherState named, or a new one in place of one that is gone. It
// does not close this feed, whose Run must have returned.
func (f *Feed) Successor() (*Feed, error) {
	next, err := openAt(f.state.successor, f.cfg, f.env)
	if err != nil {
		return nil, err
	}
	select {
	case cfg := <-f.reloads:
		next.ReconfigureSoon(cfg)
	default:
	}
	return next, nil
}
