package buffer

import "github.com/baler/baler/internal/schema"

// A rank is what decides between two copies of an event.
type rank struct {
	// orderBy is the copy's value in that column. It has none if it is NULL, or if there is no such column.
	orderBy  []byte
	hasValue bool
	outdated bool
}

// A ranking is a table's rule for which copy of an event wins.
type ranking struct {
	def     *schema.Table
	orderBy int
}

func newRanking(def *schema.Table) ranking { return ranking{def, def.Columns.Index(def.OrderBy)} }

func (r ranking) of(rows *schema.Batch, row int, outdated bool) rank {
	if r.orderBy < 0 || rows.Column(r.orderBy).Null(row) {
		return rank{outdated: outdated}
	}
	return rank{rows.Column(r.orderBy).Value(row), true, outdated}
}

// beats reports whether a copy replaces one that was read earlier. The greater order_by wins, and
// NULL is the least. The later copy wins a tie, unless it alone is outdated.
func (r ranking) beats(later, earlier rank) bool {
	if r.def.KeepFirst {
		return false
	}
	if later.hasValue != earlier.hasValue {
		return later.hasValue
	}
	if later.hasValue {
		if lead := r.def.Columns[r.orderBy].Type.Compare(later.orderBy, earlier.orderBy); lead != 0 {
			return lead > 0
		}
	}
	return !later.outdated || earlier.outdated
}
