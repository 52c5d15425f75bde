package history

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/baler/baler/internal/schema"
)

// A copy is one row of a drop. Its note is unique, and so tells which copy stands in the table.
type eventCopy struct {
	key, note string
	// rank is its order_by, and landed its hour.
	rank   int
	landed schema.Hour
	part   *part
	row    int
}

func (c *eventCopy) String() string {
	if c == nil {
		return "none"
	}
	return fmt.Sprintf("%s(%s rank %d)", c.key, c.note, c.rank)
}

// A drop is a file in the landing area, or one that has been there.
type drop struct {
	path  string
	parts []*part
	// present is whether it is in the landing area, and archived whether baler has moved it away.
	present, archived bool
	// relocated means that it has left its first path at some time, and renamed that it has had another.
	relocated, renamed bool
	// cameBack means that it was put back after it had gone.
	cameBack bool
}

// A part is what a drop had at first, or what it once grew by.
type part struct {
	drop    *drop
	text    string
	copies  []*eventCopy
	rejects []string

	// It has its place in the order of reading at some moment from earliest to latest.
	earliest, latest moment
	// offered means that baler may have read it, and wasMissing that it may then have had no copy left.
	offered, wasMissing bool
	// safe means that it is in the buffer or the table, whatever has become of its drop.
	safe bool
	// perhapsRead means that the intake was given it during other work, so that a later command may not read it.
	perhapsRead bool
	// proved means that baler has cleaned its drop up, and that no mishap has come since.
	proved bool
	// excused means that a person has given it up, and loose that it may be read as new more than once.
	excused, loose bool
	// uncounted means that a removed partition was rebuilt, which counts only the copies that it then takes.
	uncounted bool
}

// A moment is a step, and a place in the order of reading within that step.
type moment struct{ step, place int }

var never = moment{step: math.MaxInt}

func (m moment) before(other moment) bool {
	return m.step < other.step || m.step == other.step && m.place < other.place
}

// knowledge is the parts of which a state or a table is sure to have a record.
type knowledge map[*part]bool

// A model knows every copy that was ever sent, and what baler can be expected to know of each.
type model struct {
	winner string
	now    int
	drops  []*drop
	parts  []*part
	notes  map[string]*eventCopy

	state, table knowledge
	// floor has, by key, a copy that was seen in the table and that only a mishap may take away.
	floor map[string]*eventCopy
	// homes has where each event was first seen, for as long as nothing may have moved it.
	homes map[string]string
	// deleted has the keys that another engine has deleted: true if they must stay away, and false if they may.
	deleted map[string]bool
	// gone has the keys that were erased or retired, and that only an older table may bring back.
	gone, erasedRejects map[string]bool
	// happened has the kinds of mishap that have, where some promise makes an exception for them.
	happened map[string]bool
}

func newModel(winner string) *model {
	return &model{
		winner: winner, notes: map[string]*eventCopy{}, state: knowledge{}, table: knowledge{},
		floor: map[string]*eventCopy{}, homes: map[string]string{}, happened: map[string]bool{}, deleted: map[string]bool{},
		gone: map[string]bool{}, erasedRejects: map[string]bool{},
	}
}

// readBefore reports whether one copy has surely been read before another.
func readBefore(a, b *eventCopy) bool {
	if a.part.drop == b.part.drop && !a.part.loose && !b.part.loose {
		return a.row < b.row
	}
	return !a.part.loose && !a.part.excused && a.part.latest.before(b.part.earliest)
}

// outranks reports whether one copy wins over another in any order of reading.
func (m *model) outranks(a, b *eventCopy) bool {
	return b == nil || m.winner == "latest" && a.rank > b.rank
}

// beats reports whether one copy surely wins over another, which may be nil.
func (m *model) beats(a, b *eventCopy) bool {
	switch {
	case m.outranks(a, b):
		return true
	case m.winner == "first": // a published row never changes, not even for a first copy that comes back
		// A rebuild skips a copy whose own time is outside its range, until the event has a home.
		return readBefore(a, b) && !a.part.wasMissing && (a.landed == b.landed || !m.happened["rebuild by time"])
	default:
		return !m.outranks(b, a) && readBefore(b, a)
	}
}

func (m *model) known(p *part) bool { return (m.state[p] || m.table[p]) && !p.excused }

// left reports whether baler can get at a part's copies.
func (m *model) left(p *part) bool {
	nameForgotten := p.drop.renamed && m.happened["state"] && (m.happened["rollback"] || m.happened["record"])
	return p.drop.present || p.safe || p.drop.archived && m.known(p) && !nameForgotten
}

// read notes that a command has been given some drops, in this order, and whether it was sure to finish.
func (m *model) read(drops []*drop, finished bool) {
	if finished && len(drops)+len(m.state) > 0 { // a new state with nothing to do need not look at the table
		maps.Copy(m.state, m.table)
	}
	for place, d := range drops {
		for _, p := range d.parts {
			at := moment{m.now, place}
			if !p.offered {
				p.offered, p.earliest = true, at
			}
			if finished && !m.state[p] {
				m.state[p], p.safe = true, !p.perhapsRead || !m.happened["table"]
			}
			if finished && p.latest == never {
				p.latest = at
			}
		}
	}
}

// flushed notes that all which the state has read is in the table.
func (m *model) flushed() { maps.Copy(m.table, m.state) }

// shaken is called after each step. A part that neither state nor table is sure to know has no sure
// place in the order of reading, until it is read again or its record comes back.
func (m *model) shaken() {
	for _, p := range m.parts {
		last := p.drop.parts[len(p.drop.parts)-1]
		switch {
		case !p.offered:
		case !m.state[p] && !m.table[p]:
			p.latest, p.loose = never, p.loose || len(p.drop.parts) > 1 && m.happened["state"]
		case p.latest == never:
			p.latest = moment{m.now, math.MaxInt}
		case m.happened["removal"] && m.happened["state"]: // a new state cannot know the keys of a removed partition
			p.latest = moment{m.now, math.MaxInt}
		}
		p.loose = p.loose || p != last && p.drop.relocated && (!m.state[last] || m.happened["state"])
		p.wasMissing = p.wasMissing || p.offered && !p.safe && (!m.left(p) || !m.known(p))
	}
}

// reorder forgets the order in which all that has landed was read.
func (m *model) reorder() {
	for _, p := range m.parts {
		if p.offered {
			p.earliest, p.latest = moment{}, moment{m.now, math.MaxInt}
		}
	}
}

// giveUp excuses the parts that have no drop, or only those that are not safe either.
func (m *model) giveUp(safeToo bool) {
	for _, p := range m.parts {
		if p.offered && !p.drop.present && (safeToo || !p.safe) {
			p.excused, p.safe, p.wasMissing = true, false, true
			m.reorder()
		}
	}
}

// anyGone reports whether baler may have read a part whose drop is not in the landing area, or cannot be told there.
func (m *model) anyGone() bool {
	return slices.ContainsFunc(m.parts, func(p *part) bool { return p.offered && (!p.drop.present || p.loose) })
}

func (m *model) dropsWhere(wanted func(*drop) bool) []*drop {
	return slices.DeleteFunc(slices.Clone(m.drops), func(d *drop) bool { return !wanted(d) })
}
