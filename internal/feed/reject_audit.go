package feed

import (
	"maps"
	"slices"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/ingest"
	"github.com/baler/baler/internal/rejects"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
)

// unknownDrop stands for whatever damage has taken from a log that the state never saw whole.
const unknownDrop = ""

// A RejectLoss is the open rejects of one drop that the log lacks. With no Drop it is damage of which
// no state can tell the extent, and counts as one.
type RejectLoss struct {
	Drop    string `json:"drop"`
	Rejects int    `json:"rejects"`
}

// Within reports whether a command on a range is concerned with the loss. If the drop's folder has
// no date, only a command on the whole table is.
func (l RejectLoss) Within(r schema.Range) bool {
	drop := ingest.DropAt(l.Drop)
	return r == schema.Always || drop.Dated && r.Overlaps(drop.Period)
}

func rejectLosses(lost map[string]int) (losses []RejectLoss, sum int) {
	for _, drop := range slices.Sorted(maps.Keys(lost)) {
		losses, sum = append(losses, RejectLoss{drop, lost[drop]}), sum+lost[drop]
	}
	return losses, sum
}

// A RejectAudit sets the log of rejects beside the state's book of it. It goes by content alone, so
// a log that is newer than the state, or was copied, lacks nothing.
type RejectAudit struct {
	book   buffer.RejectBook
	logged map[string]rejects.Tally
	// Damage says what is wrong with the log, if some of it could not be read.
	Damage string
}

// AuditRejects reads a table's whole log, and changes nothing. The book must have been read before.
func AuditRejects(table storage.FS, book buffer.RejectBook) (*RejectAudit, error) {
	logged, err := rejects.Tallies(table)
	damage, err := splitDamage(err)
	return &RejectAudit{book, logged, damage}, err
}

// Losses are in order of drop. A drop must lack both lines and open rejects: it has fewer lines but
// no loss once it has been read again, and fewer open rejects but no loss after a retry.
func (a *RejectAudit) Losses() []RejectLoss {
	lost := map[string]int{}
	for drop, account := range a.book.Drops {
		if n := min(account.Lines-a.logged[drop].Lines, account.Open-a.logged[drop].Open); n > 0 {
			lost[drop] = n
		}
	}
	if a.Damage != "" && !a.book.Complete {
		lost[unknownDrop] = 1
	}
	losses, _ := rejectLosses(lost)
	return losses
}

// changes returns what is to change in the book, given the losses that stand. Every other drop has
// from now on what the log says, which is how a new or older state learns of it.
func (a *RejectAudit) changes(lost map[string]int) buffer.RejectBook {
	changes := buffer.RejectBook{Drops: map[string]buffer.RejectAccount{}, Complete: lost[unknownDrop] == 0}
	for _, drop := range slices.Concat(slices.Collect(maps.Keys(a.book.Drops)), slices.Collect(maps.Keys(a.logged)), []string{unknownDrop}) {
		old := a.book.Drops[drop]
		account := old
		if account.Lost = lost[drop]; account.Lost == 0 {
			account.Lines, account.Open = a.logged[drop].Lines, a.logged[drop].Open
		}
		if account.Lines != old.Lines || account.Open != old.Open || account.Lost != old.Lost {
			changes.Drops[drop] = account
		}
	}
	return changes
}
