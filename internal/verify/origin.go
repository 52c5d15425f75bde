package verify

import (
	"time"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/internal/parquet"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
)

// An origin is one reading of a drop, of a file of the table, or of the buffer.
type origin struct {
	path string
	side side
	// why is that of the events of an origin that is amongRemoved.
	why schema.Removal
	// file says how to read a file of the table again.
	file parquet.Source
	// void marks a reading whose records do not count, because it failed or was overtaken.
	void bool

	// listed is the drop as its folder's listing has it.
	listed storage.Entry
	// rank is a drop's place in the order of names.
	rank    int32
	arrived time.Time
	content string
	// repeated marks a drop with the content of an earlier one.
	repeated bool
	// unknown marks a drop that the state has not read, and awaited one that a sidecar is about to.
	unknown, awaited bool
}

func (o *origin) source() buffer.Source {
	return (&buffer.Record{Content: o.content}).Source()
}

// countsAs reports whether the origin is on a given side, and is not void.
func (o *origin) countsAs(s side) bool { return o.side == s && !o.void }

type side uint8

const (
	inDrop side = iota
	inTable
	inBuffer
	amongRemoved
)

func (r *run) register(o *origin) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.origins = append(r.origins, o)
	return len(r.origins) - 1
}

// keep spills the records that are in the range, and those within reach whose key may be. It overwrites their memory.
func (r *run) keep(records []byte, reach schema.Range) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.filter == nil { // the range is all of time
		return r.spill.add(records)
	}
	kept := records[:0]
	for len(records) > 0 {
		next := recordAt(records, 0)
		records = records[len(next):]
		if r.inRange(next) {
			r.filter.Add(next.key())
		} else if !reach.Has(next.hour()) || r.filterIsComplete && !r.filter.MayHave(next.key()) {
			continue
		}
		kept = append(kept, next...)
	}
	return r.spill.add(kept)
}
