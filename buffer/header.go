package buffer

import (
	"bytes"
	"slices"
	"sync/atomic"
	"time"

	"github.com/baler/baler/internal/holdings"
	"github.com/baler/baler/internal/schema"
)

const formatVersion = 2

// header is the record of what the state is and where it stands.
type header struct {
	Version int           `json:"version"`
	ID      string        `json:"id"`
	Table   *schema.Table `json:"table"`
	// Digests have the sum of the weights of each other bucket's values.
	Digests map[string]uint64 `json:"digests"`
	// Seq numbers segments in the order of reading, and the blocks of the index.
	Seq    uint64         `json:"seq"`
	Intent *schema.Intent `json:"intent"`
	Counts Counts         `json:"counts"`
	// Complete is the hour through which the table was last known to hold all that has landed.
	Complete *schema.Hour `json:"complete,omitempty"`
	// Rebuild is intended, and may or may not have reached the table.
	Rebuild *Rebuild `json:"rebuild,omitempty"`
	// Clock is the highest stamp that the state has given out or seen.
	Clock holdings.Stamp `json:"clock,omitempty"`
	// Widest is the widest window that the table has had before its present one.
	Widest time.Duration `json:"widest,omitempty"`
	// Unwritten are the days whose record in the table is behind the state's holdings, in order.
	Unwritten []schema.Hour `json:"unwritten,omitempty"`
	// Restores are the partitions whose debts may now be paid from the drops, in order.
	Restores []schema.Hour `json:"restores,omitempty"`
	// RetiredBefore is a copy of what the table says.
	RetiredBefore *schema.Hour `json:"retired_before,omitempty"`
	// ForgottenBefore is the latest of the earlier values of RetiredBefore. That one moves back if the table is lost or comes from a backup.
	ForgottenBefore schema.Hour `json:"forgotten_before,omitzero"`
	// RejectsComplete is the Complete of the RejectBook, and LostRejects the sum of its accounts' Lost.
	RejectsComplete bool `json:"rejects_complete,omitempty"`
	// ClosedRejects counts those that Counts has had, and no longer has.
	ClosedRejects int64 `json:"closed_rejects,omitempty"`
	LostRejects   int   `json:"lost_rejects,omitempty"`
}

// A headerCache spares each transaction the decoding of a header that has not changed. Any goroutine may use it.
type headerCache struct{ last atomic.Pointer[storedHeader] }

type storedHeader struct {
	header
	stored []byte
}

// read gives a transaction its header. That shares its Digests and all that it points to with other transactions.
func (c *headerCache) read(t *txn) (found bool) {
	stored := t.value(headerBucket, headerKey)
	if last := c.last.Load(); last != nil && bytes.Equal(last.stored, stored) {
		t.header = last.header
	} else if !t.get(headerBucket, headerKey, &t.header) {
		return false
	} else if t.header.Rebuild == nil { // which is changed in place when it is settled
		c.last.Store(&storedHeader{t.header, bytes.Clone(stored)})
	}
	t.header.Unwritten, t.header.Restores = slices.Clone(t.header.Unwritten), slices.Clone(t.header.Restores)
	return true
}

func (t *txn) stamp() holdings.Stamp {
	t.header.Clock = max(t.header.Clock+1, holdings.Stamp(t.now().UnixMicro()))
	return t.header.Clock
}

// with adds an hour to some that are in order.
func with(hours []schema.Hour, h schema.Hour) []schema.Hour {
	if at, found := slices.BinarySearch(hours, h); !found {
		return slices.Insert(hours, at, h)
	}
	return hours
}

func without(hours []schema.Hour, h schema.Hour) []schema.Hour {
	return slices.DeleteFunc(hours, func(other schema.Hour) bool { return other == h })
}

func (t *txn) widestWindow() time.Duration {
	if t.header.Table == nil {
		return t.header.Widest
	}
	return max(t.header.Widest, t.header.Table.Window)
}

// WidestWindow returns the widest that the table has had. No copy has landed further from its home.
func (s Holdings) WidestWindow() (window time.Duration, err error) {
	err = s.buffer.view(func(t *txn) { window = t.widestWindow() })
	return window, err
}
