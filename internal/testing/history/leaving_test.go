package history

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/baler/baler/internal/backfill"
	"github.com/baler/baler/internal/erase"
	"github.com/baler/baler/internal/feed"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/testing/feedtest"
)

// From firstLeaving on, the seeds give histories in which events are erased and retired, in either format.
// From firstMigration on, the table is migrated too.
const firstLeaving, firstMigration = 5_000_000, 6_000_000

// secondDay is the first that a retirement keeps.
var secondDay = feedtest.Start.Day() + 24

var leaving = []*action{
	{5, (*world).erase}, {2, (*world).retire},
	{3, func(w *world, r *rand.Rand) string {
		return w.killOneOf(r, (*world).erase, (*world).erase, (*world).retire)
	}},
}

// erase takes two events, and perhaps a reject.
func (w *world) erase(r *rand.Rand) string {
	if !exists(w.path("table/.baler/table.json")) || len(w.strays()) > 0 {
		return ""
	}
	values, standing := []string{fmt.Sprint("k", r.IntN(keys)), fmt.Sprint("k", r.IntN(keys))}, w.rows()
	for _, key := range values {
		w.mayBeAbsent(key)
	}
	var reject string
	if logged := slices.Sorted(maps.Keys(w.openRejects())); len(logged) > 0 && r.IntN(2) == 0 {
		reject = pick(r, logged...)
		values, w.erasedRejects[reject] = append(values, strings.Split(reject, ",")[0]), true
	}
	what := fmt.Sprint("erase ", values)
	w.tell(what)
	w.happened["erasure"], w.happened["expiry"] = true, true // the keys of a partition that is rewritten leave the seen-index
	w.clock.Advance(w.untilFound(0))
	if w.command(schema.Always, func(f *feed.Feed) error {
		_, err := f.Erase(w.t.Context(), erase.Options{Column: "event_id", Values: values, ExpireSnapshots: r.IntN(2) == 0}, func(int, int) {})
		return err
	}) {
		w.flushed()
		for _, row := range standing {
			w.gone[row.key] = w.gone[row.key] || slices.Contains(values, row.key)
		}
		left := func(r row) bool { return slices.Contains(values, r.key) } // but for a new event that has landed meanwhile
		demand(w.overlapping || !slices.ContainsFunc(w.rows(), left), "an erasure leaves no row", "%v", w.rows())
		demand(!w.openRejects()[reject] || w.happened["record"], "an erasure leaves no reject", "%s", reject)
		w.checkFloor()
	}
	return what
}

// retire has a replay take the first day away.
func (w *world) retire(*rand.Rand) string {
	if len(w.strays()) > 0 {
		return ""
	}
	w.stop()
	w.clock.Advance(max(0, (secondDay + 36).In(time.UTC).Sub(w.clock.Now())))
	w.cfg.Retention.Duration = w.clock.Now().Sub((secondDay + 12).In(time.UTC))
	defer func() { w.stop(); w.cfg.Retention.Duration = 0 }()
	w.happened["retirement"], w.happened["expiry"] = true, true
	standing := w.rows()
	w.tell("retire the first day")
	if w.command(schema.Always, func(f *feed.Feed) error {
		_, err := f.Replay(w.t.Context(), backfill.Options{Range: schema.Always}, nil)
		return err
	}) {
		w.flushed()
		demand(!slices.ContainsFunc(w.rows(), row.isOfFirstDay), "a retirement leaves no row", "%v", w.rows())
		for _, r := range standing {
			w.gone[r.key] = w.gone[r.key] || r.isOfFirstDay() && !w.happened["table"]
		}
	}
	for _, r := range standing {
		if r.isOfFirstDay() {
			w.mayBeAbsent(r.key)
		}
	}
	return "retire the first day"
}

func (r row) isOfFirstDay() bool { return strings.Contains(r.home, "dt="+feedtest.Start.Date()) }

func (d *drop) leftFirstDay() bool { return d.renamed && d.parts[0].copies[0].landed < secondDay }

func (m *model) mayBeAbsent(key string) {
	if _, known := m.deleted[key]; !known {
		m.deleted[key] = false
	}
	delete(m.floor, key)
}

// mayBeRetired reports whether any copy of an event may have landed on the first day, once that is retired.
func (m *model) mayBeRetired(key string) bool {
	for _, c := range m.notes {
		if m.happened["retirement"] && c.key == key && (c.landed < secondDay || c.part.drop.renamed) {
			return true
		}
	}
	return false
}

func (w *world) checkGoneStayAway(events map[string]*eventCopy) {
	for key, gone := range w.gone {
		demand(!gone || events[key] == nil, "what was erased or retired stays away", "%v is back", events[key])
	}
}
