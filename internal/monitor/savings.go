package monitor

import (
	"slices"

	"github.com/baler/baler/internal/compact"
)

// A saving sums up the remembered compactions of a table.
type saving struct {
	Runs int
	// Files and Bytes are how many fewer there are for them.
	Files int
	Bytes int64
	Last  compact.Outcome
}

// savings returns one for each table that the sidecar has compacted.
func (m *Monitor) savings() (savings []*saving) {
	outcomes, _ := compact.History(m.state) // the compactor logs a history that cannot be read
	for _, o := range outcomes {
		at := slices.IndexFunc(savings, func(s *saving) bool { return s.Last.Table == o.Table })
		if at < 0 {
			at, savings = len(savings), append(savings, new(saving))
		}
		s := savings[at]
		s.Runs, s.Last = s.Runs+1, o
		s.Files += max(o.Before.Files-o.After.Files, 0)
		s.Bytes += max(o.Before.Bytes-o.After.Bytes, 0)
	}
	return savings
}
