package proof

import (
	"context"
	"sync"

	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/spill"
)

// shareBytes bounds the records that are matched at once.
const shareBytes = 32 << 20

// filterWords take 4 MB.
const filterWords = 512 << 10

// A search matches the records that drops need with those that the table offers, in bounded memory.
type search struct {
	options spill.Options

	// mu lets several goroutines add records. The other methods are for when none does.
	mu    sync.Mutex
	spill *spill.Spill
	// needed has the keys that are still sought. An offer of any other need not be added.
	needed schema.KeyFilter
	// unmet counts the needs that are still sought.
	unmet map[origin]int
}

// An origin is a drop, by its number, and a partition in which some of its rows land.
type origin struct {
	drop      int
	partition schema.Hour
}

func newSearch(tempDir string) *search {
	options := spill.Options{
		Dir: tempDir, Memory: shareBytes,
		HeaderSize: headerSize, Size: func(header []byte) int { return record(header).size() },
	}
	return &search{options: options, spill: spill.New(options), needed: make(schema.KeyFilter, filterWords), unmet: map[origin]int{}}
}

func (s *search) close() { s.spill.Close() }

// add takes records end to end: a need for each that is from a drop, an offer for each other.
func (s *search) add(records []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(records) > 0 {
		r := record(records[:record(records).size()])
		if !r.source().inTable() {
			s.needed.Add(r.key())
			s.unmet[origin{r.source().number(), r.partition()}]++
		}
		if err := s.spill.Add(r); err != nil {
			return err
		}
		records = records[len(r):]
	}
	return nil
}

// match keeps only the needs that no offer with the same key meets, and forgets the offers. It also
// gives up the needs whose origin has been deleted from unmet.
func (s *search) match(ctx context.Context, meets func(offer, need record) bool) error {
	before, sought := s.spill, s.unmet
	defer before.Close()
	s.spill, s.unmet = spill.New(s.options), map[origin]int{}
	clear(s.needed)
	offers := offers{latest: map[schema.Key]int32{}}
	return before.Drain(func(share *spill.Share) error {
		if err := offers.load(share); err != nil {
			return err
		}
		err := share.Each(func(bytes []byte) error {
			r := record(bytes)
			if r.source().inTable() || offers.meet(r, meets) || sought[origin{r.source().number(), r.partition()}] == 0 {
				return nil
			}
			return s.add(r)
		})
		if err != nil {
			return err
		}
		return ctx.Err()
	})
}
