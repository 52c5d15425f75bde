package buffer

import (
	"iter"
	"slices"
	"time"

	"github.com/baler/baler/internal/holdings"
	"github.com/baler/baler/internal/schema"
)

// A stage is how far a segment's rows have come.
type stage byte

const (
	unrouted  stage = 'u' // home not yet looked up
	newEvents stage = 'n' // each the first copy of an event, which is in the index but in no file
	retries   stage = 'r' // later copies of events that are buffered or published in the same home
	parked    stage = 'p' // later copies of events whose partition was removed, kept in case it comes back
	rejects   stage = 'x' // not rows, but text for the table's log of rejects
)

// A segment is a batch in a spool file. Its bytes never change: rows leave by leaving Live.
type segment struct {
	Stage stage       `json:"stage"`
	Home  schema.Hour `json:"home"`
	// Seq is the batch's place in the order of reading. Routing splits a batch into pieces, which
	// keep its Seq; Piece is higher for a later copy of a key.
	Seq   uint64 `json:"seq"`
	Piece []byte `json:"piece,omitempty"`

	Spool string `json:"spool"`
	Keys  extent `json:"keys"`
	Data  extent `json:"data"`
	Rows  int    `json:"rows"`
	Live  spans  `json:"live"`

	Content string    `json:"content"`
	Arrived time.Time `json:"arrived"`
	// Landed counts the rows by landing partition. For retries it may count too many.
	Landed map[schema.Hour]int `json:"landed,omitempty"`
	// Origin is the reading that gave the rows.
	Origin holdings.Reading `json:"origin,omitzero"`
	// Counted marks rows that the accounts have counted before, and Retried rows that were rejects or come from a rebuild.
	Counted bool `json:"counted,omitempty"`
	Retried bool `json:"retried,omitempty"`
	// Returned marks unrouted rows that had Home, and still wait for it until they are routed again.
	// WereNew says that they were its new events.
	Returned bool `json:"returned,omitempty"`
	WereNew  bool `json:"were_new,omitempty"`
	// Reread and Leaves are those of the rows' receipt.
	Leaves *schema.Range `json:"leaves,omitempty"`
	Reread *Reread       `json:"reread,omitempty"`
	// Outdated marks rows that lose a tie to an earlier copy, unless that is outdated too.
	Outdated bool `json:"outdated,omitempty"`
	// Salvaged marks rows from a spool file that the database did not know.
	Salvaged salvageKind `json:"salvaged,omitempty"`
	// Restores confines unrouted rows to the partitions in a range that have lost files.
	Restores *schema.Range `json:"restores,omitempty"`
}

// afterPieces starts the Piece of a segment that follows a batch and all the pieces of that batch.
var afterPieces = []byte{0xff, 0xff}

// routesBeforeRestore reports whether the rows must be routed before any debt is paid from the drops.
func (s *segment) routesBeforeRestore() bool {
	return s.Reread != nil || s.Salvaged != "" && !s.Returned
}

func (s *segment) waitsForHome() bool {
	return s.Stage != rejects && (s.Stage != unrouted || s.Returned)
}

func (s *segment) ofFile() bool { return s.Reread != nil && s.Origin.Source == "" }

func segmentPrefix(s stage, home schema.Hour) []byte {
	if s == unrouted || s == rejects {
		return []byte{byte(s)}
	}
	return append([]byte{byte(s)}, hourKey(home)...)
}

func (s *segment) key() []byte {
	return append(be.AppendUint64(segmentPrefix(s.Stage, s.Home), s.Seq), s.Piece...)
}

// segments returns a stage's segments in the order of reading. Unrouted ones and rejects have no home.
func (t *txn) segments(s stage, home schema.Hour) (found []*segment) {
	for _, seg := range records[segment](t, segmentBucket, segmentPrefix(s, home)) {
		found = append(found, seg)
	}
	return found
}

func (t *txn) addSegment(s *segment) {
	t.putSegment(s)
	t.spool(s.Spool).Segments++
	t.tally(s, +1)
	t.hold(s, +1)
}

func (t *txn) removeSegment(s *segment) {
	t.delete(segmentBucket, s.key())
	t.spool(s.Spool).Segments--
	t.tally(s, -1)
	t.hold(s, -1)
}

// keepRows narrows a stored segment to some of its rows, since the files now reflect the others.
func (t *txn) keepRows(s *segment, live spans) {
	share := t.shareOf(s.Home, s.Origin)
	// The rows of a file that have changed nothing leave no trace, since no drop could pay for them.
	if live.count() < s.Live.count() && (!s.ofFile() || t.holding(s.Home).Changed > share.Order) {
		share.Applied = true
	}
	t.removeSegment(s)
	if narrowed := *s; len(live) > 0 {
		narrowed.Live = live
		if s.Stage == newEvents {
			narrowed.Landed = map[schema.Hour]int{s.Home: live.count()}
		}
		t.addSegment(&narrowed)
	}
}

// spans are rows as ascending intervals, each from its first row up to, but without, its last.
type spans [][2]int

func (s spans) count() (n int) {
	for _, span := range s {
		n += span[1] - span[0]
	}
	return n
}

func (s spans) rows() iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, span := range s {
			for row := span[0]; row < span[1]; row++ {
				if !yield(row) {
					return
				}
			}
		}
	}
}

// add adds a row that is higher than all others.
func (s *spans) add(row int) {
	if last := len(*s) - 1; last >= 0 && (*s)[last][1] == row {
		(*s)[last][1]++
	} else {
		*s = append(*s, [2]int{row, row + 1})
	}
}

// skip returns the rows after the first n.
func (s spans) skip(n int) spans {
	for i, span := range s {
		if n < span[1]-span[0] {
			rest := slices.Clone(s[i:])
			rest[0][0] += n
			return rest
		}
		n -= span[1] - span[0]
	}
	return nil
}
