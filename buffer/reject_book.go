package buffer

import (
	"slices"
	"strings"

	"github.com/baler/baler/internal/holdings"
)

// A RejectBook says what the table's log of rejects must have, once no rejects are buffered.
type RejectBook struct {
	// Drops is by path, as the log spells it.
	Drops map[string]RejectAccount `json:"drops,omitempty"`
	// Complete means that the state has seen the log whole, and so can tell what damage has taken.
	Complete bool `json:"complete,omitempty"`
}

// A RejectAccount is of the drops that have had one path. It outlives their records in the ledger.
type RejectAccount struct {
	// Lines counts the rejects that were written for the log, and Open those that still stand.
	Lines int `json:"lines"`
	Open  int `json:"open"`
	// Lost counts those of the Open that the log lacked when it was last checked.
	Lost int `json:"lost,omitempty"`
	// Readings give the rejects again.
	Readings []holdings.Reading `json:"readings,omitempty"`
}

// rejectKey spells a path as JSON does, which replaces each byte that is not UTF-8. It is never empty.
func rejectKey(drop string) []byte { return []byte("/" + string([]rune(drop))) }

// bookRejects enters a reading's rejects in the transaction that buffers them, so no crash can part the two.
func (t *txn) bookRejects(r *Receipt) {
	var a RejectAccount
	found := 0
	for _, n := range r.Causes {
		found += n
	}
	if booked := t.get(rejectBucket, rejectKey(r.Drop), &a); r.Drop == "" || !booked && found == 0 {
		return
	}
	if a.Lines += found; r.entersLedger() {
		a.enter(r, found)
	}
	t.put(rejectBucket, rejectKey(r.Drop), a)
}

func (a *RejectAccount) enter(r *Receipt, found int) {
	reading := holdings.Reading{Source: string(r.Record.Source()), Path: r.Drop, Size: r.Record.Size}
	// A drop that the ledger has forgotten is read as new if it comes back, and its rejects count once.
	if len(a.Readings) == 0 || slices.Contains(a.Readings, reading) {
		a.Open = max(a.Open, r.Rejects)
	} else {
		a.Open = max(a.Open+r.Rejects, 0)
	}
	supersedes := r.Grew != "" || r.Rejects < found
	a.Readings = slices.DeleteFunc(a.Readings, func(earlier holdings.Reading) bool {
		return earlier.Source == reading.Source || supersedes && strings.HasPrefix(r.Earlier, earlier.Source)
	})
	if found > 0 || supersedes {
		a.Readings = append(a.Readings, reading)
	}
}

// RejectBook leaves out the drops of which some rejects are buffered, since the log may lack those.
func (b *Buffer) RejectBook() (book RejectBook, err error) {
	err = b.view(func(t *txn) { book = t.rejectBook() })
	return book, err
}

func (t *txn) rejectBook() RejectBook {
	book := RejectBook{Drops: map[string]RejectAccount{}, Complete: t.header.RejectsComplete}
	for key, a := range records[RejectAccount](t, rejectBucket, nil) {
		book.Drops[string(key[1:])] = *a
	}
	for _, s := range t.segments(rejects, 0) {
		delete(book.Drops, string([]rune(s.Origin.Path)))
	}
	return book
}

// LostRejects returns, by drop, how many rejects the log lacked when it was last checked.
func (b *Buffer) LostRejects() (lost map[string]int, err error) {
	err = b.view(func(t *txn) {
		if t.header.LostRejects == 0 {
			return
		}
		lost = map[string]int{}
		for key, a := range records[RejectAccount](t, rejectBucket, nil) {
			if a.Lost > 0 {
				lost[string(key[1:])] = a.Lost
			}
		}
	})
	return lost, err
}

// ReviseRejectBook stores the accounts that a check of the log has changed. One that was learned
// from the log gets its reading from the ledger.
func (b *Buffer) ReviseRejectBook(changes RejectBook) error {
	return b.update(func(t *txn) {
		t.header.RejectsComplete = changes.Complete
		for drop, a := range changes.Drops {
			var before RejectAccount
			t.get(rejectBucket, rejectKey(drop), &before)
			t.header.LostRejects += a.Lost - before.Lost
			if record := new(Record); len(a.Readings) == 0 && t.get(dropBucket, dropKey(drop), record) {
				a.Readings = []holdings.Reading{{Source: string(record.Source()), Path: drop, Size: record.Size}}
			}
			t.put(rejectBucket, rejectKey(drop), a)
		}
	})
}
