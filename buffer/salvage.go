package buffer

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/baler/baler/internal/schema"
)

// A salvageKind says how a batch came in from a file that the database did not know.
type salvageKind string

const (
	// asReading is a batch of a reading that was entered in the ledger.
	asReading salvageKind = "reading"
	// asPiece is a batch that came without the rest of its reading. Its drop may yet be read.
	asPiece salvageKind = "piece"
	// asSpare is a copy of some retries that are in another batch too. Routing keeps it only where it
	// shows which of that batch's rows were still waiting.
	asSpare salvageKind = "spare"
)

// A salvage takes in the spool files that are newer than the database. It takes each batch whole and
// unrouted, since only the database knew which rows had been published.
type salvage struct {
	*survey
	// def is the definition that fits both the state's rows and those of the files.
	def     *schema.Table
	entries []foundEntry
	// present has, by batch, the sound segments that the state holds or has taken in.
	present map[batchID][]*segment
	// hadTurn has the sources of the pieces taken so far. A later reading of one is its second, and loses ties.
	hadTurn map[string]bool
}

type foundEntry struct {
	spoolEntry
	// next is as survey.isNext reports it.
	next bool
}

// A batchID is shared by a batch and all the pieces that routing makes of it.
type batchID struct {
	seq     uint64
	arrived int64
	source  string
}

func (s *segment) batch() batchID { return batchID{s.Seq, s.Arrived.UnixNano(), s.Origin.Source} }

// newSalvage counts as illegible the files whose rows fit no table together with the others.
func (b *Buffer) newSalvage(found *survey) *salvage {
	v := &salvage{survey: found, def: b.def, present: map[batchID][]*segment{}, hadTurn: map[string]bool{}}
	var fitting []*trailer
	for _, tr := range slices.Backward(found.newer) {
		if v.def = cmp.Or(v.def, tr.Table); tr.Table.Extends(v.def) {
			wider := *v.def
			wider.Columns, v.def = tr.Table.Columns, &wider
		}
		if !v.def.Extends(tr.Table) {
			found.illegible = append(found.illegible, tr.name)
			continue
		}
		fitting = append(fitting, tr)
		for _, e := range tr.Entries {
			v.entries = append(v.entries, foundEntry{e, found.isNext(b.id, tr)})
		}
	}
	found.newer = fitting
	slices.SortStableFunc(v.entries, func(a, b foundEntry) int {
		x, y := a.Batches[0], b.Batches[0]
		return cmp.Or(cmp.Compare(x.Seq, y.Seq), bytes.Compare(x.Piece, y.Piece))
	})
	return v
}

func (v *salvage) batches() (all []*segment) {
	for _, e := range v.entries {
		all = append(all, e.Batches...)
	}
	return all
}

// takeIn enters the files in a state that holds some segments, and returns the segments that it has
// added. These include the unreadable ones, which the caller must lose.
func (v *salvage) takeIn(t *txn, held []*segment, unreadable map[*segment]bool) (added []*segment) {
	if len(v.newer) == 0 {
		return nil
	}
	v.noteFiles(t)
	for _, s := range held {
		v.notePresent(s, unreadable)
	}
	var readings []*Receipt
	for _, e := range v.entries {
		if e.Receipt != nil && e.Receipt.entersLedger() && t.continuesLedger(e.Receipt) {
			e.Receipt.segments = e.Batches
			for _, s := range e.Batches {
				s.Salvaged, s.Outdated = asReading, s.Outdated || v.hadTurn[s.Origin.Source]
			}
			if !t.salvageReading(e.Receipt) {
				continue
			}
			readings = append(readings, e.Receipt)
		} else {
			e.Batches = v.takePieces(t, e, unreadable)
		}
		for _, s := range e.Batches {
			v.notePresent(s, unreadable)
		}
		added = append(added, e.Batches...)
	}
	t.noteDrops(readings, t.now())
	t.noteSources(readings)
	t.noteReturns(v.def, readings)
	if len(added) > 0 {
		t.put(headerBucket, salvagedKey, true)
	}
	return added
}

// noteFiles makes the files known, so that they are taken in once. Those that give no segment go.
func (v *salvage) noteFiles(t *txn) {
	t.header.Table = v.def
	for _, tr := range v.newer {
		t.spools[tr.name] = &spoolRecord{Size: tr.size}
		v.spooled[tr.Commit.State] = max(v.spooled[tr.Commit.State], tr.Commit.Stamp)
	}
	t.put(headerBucket, spooledKey, v.spooled)
	// The batches keep their Seq, so that the order of reading survives any number of salvages.
	for _, s := range v.batches() {
		t.header.Seq = max(t.header.Seq, s.Seq)
	}
}

func (v *salvage) notePresent(s *segment, unreadable map[*segment]bool) {
	if !unreadable[s] && s.Salvaged != asSpare {
		v.present[s.batch()] = append(v.present[s.batch()], s)
	}
}

// continuesLedger is false for what a drop had grown by, if the ledger lacks what the drop was before.
func (t *txn) continuesLedger(r *Receipt) bool {
	var earlier Record
	t.get(dropBucket, dropKey(r.Drop), &earlier)
	return r.Grew == "" || earlier.Content == r.Earlier
}

// salvageReading enters a reading as if its drop had just been read, unless its content is known.
func (t *txn) salvageReading(r *Receipt) (taken bool) {
	if r.Earlier == "" && t.get(contentBucket, []byte(r.Record.Content), nil) {
		return false
	}
	var earlier Record
	if t.get(dropBucket, dropKey(r.Drop), &earlier); earlier.Content != r.Earlier {
		r.Earlier, r.Rejects = earlier.Content, 0 // the rejects that it withdrew were never counted here
		for _, n := range r.Causes {
			r.Rejects += n
		}
	}
	return t.record(r, t.now())
}

// takePieces enters batches that leave no record in the ledger, and returns those that it has taken.
func (v *salvage) takePieces(t *txn, e foundEntry, unreadable map[*segment]bool) (taken []*segment) {
	// What an interrupted commit would have done is done now. Any later commit builds on others that are unknown.
	resumes := e.next && e.Receipt != nil && !e.Receipt.entersLedger()
	if resumes {
		t.countRejects(e.Receipt)
		t.noteResolved(e.Receipt.Resolved, t.now())
	}
	for _, s := range e.Batches {
		s.Salvaged = asPiece
		if whole := v.holderOf(s); whole != nil {
			if whole.Salvaged != asReading || whole.Stage != unrouted || s.Stage != retries || unreadable[s] {
				continue
			}
			s.Salvaged, s.Piece = asSpare, slices.Concat(afterPieces, s.Piece)
		}
		if !resumes {
			s.Counted = s.Counted || s.Retried || unreadable[s] || t.get(contentBucket, []byte(s.Content), nil)
			if s.Origin.Source != "" {
				s.Reread = nil // the table's holdings now say where the rows win ties
			}
		}
		if s.Stage != rejects {
			s.Stage, s.Returned = unrouted, unreadable[s] && s.Stage != unrouted // a debt goes to the home, if that is known
			v.hadTurn[s.Origin.Source] = true
			t.noteReading(s.Origin) // its drop is then read in the same parts, even if it has grown since
		}
		t.addSalvaged(s)
		taken = append(taken, s)
	}
	return taken
}

// addSalvaged adds the name of its file to a segment's key. Another segment could otherwise have that
// key, if the database and the file come from two states that went their own ways.
func (t *txn) addSalvaged(s *segment) {
	s.Piece = append(s.Piece, s.Spool...)
	t.addSegment(s)
}

// holderOf returns the segment that a piece was copied from, if the state has it.
func (v *salvage) holderOf(piece *segment) *segment {
	for _, s := range v.present[piece.batch()] {
		if bytes.HasPrefix(piece.Piece, bytes.TrimSuffix(s.Piece, []byte(s.Spool))) {
			return s
		}
	}
	return nil
}
