package buffer

import (
	"context"
	"runtime"
	"slices"
	"sync"

	"github.com/baler/baler/internal/panics"
)

const (
	// ShortlistRows is the most rows that share one scan of the index. Their filter takes 16 MB.
	ShortlistRows = 1<<23 - 1
	// shortlistKeys bounds a shortlist's memory where most rows are retries. The blocks after that many keys are left out.
	shortlistKeys = 1 << 20
)

// A shortlist is the fast path of a lookup. It has those keys of the index that the next few routings may ask for, so that the
// index is scanned once for all of them. A block never changes, so its entry holds for as long as the block is there.
type shortlist struct {
	// asked has the upper halves that the shortlist was made for. Whatever it lets through, the shortlist has.
	asked  filter
	blocks map[string]shortBlock
}

// A shortBlock has some upper halves of a block, and the place of each among the block's keys.
type shortBlock struct {
	upper  []byte
	places []uint16
}

// serves reports whether looking up some keys in the shortlist gives what looking them up in the index does.
func (s *shortlist) serves(set *keySet) bool {
	return s.blocks != nil && !slices.ContainsFunc(set.entries, func(e entry) bool { return !s.asked.mayHave(e.Hi) })
}

// renewShortlist leaves one that serves the keys in hand. It is empty unless enough rows wait to repay the making.
func (r *routing) renewShortlist(partitions []*Partition) error {
	if r.shortlist.serves(&r.set) {
		return nil
	}
	r.shortlist = shortlist{}
	if !r.more || len(r.segments) == routeSegments { // of drops so small, no more than two routings' worth could be held
		return nil
	}
	var waiting []*segment
	err := r.view(func(t *txn) { waiting, _ = r.next(t, ShortlistRows, 2*routeSegments) })
	if err != nil || liveRows(waiting) <= 2*len(r.keys) {
		return err
	}
	r.shortlist.asked.reset(liveRows(waiting))
	for _, s := range waiting {
		stored, err := r.reader.keys(s)
		if err != nil {
			return err
		}
		for row := range s.Live.rows() {
			r.shortlist.asked.add(stored.key(row).Hi)
		}
	}
	return r.shortlist.fill(r.Buffer, partitions)
}

// fill scans the index of some partitions, two to a core since it may wait for the disk. It leaves out a damaged block, for the lookup to report.
func (s *shortlist) fill(b *Buffer, partitions []*Partition) error {
	s.blocks = map[string]shortBlock{}
	var mu sync.Mutex
	keys := 0
	add := func(key []byte, block shortBlock) (hasRoom bool) {
		mu.Lock()
		defer mu.Unlock()
		s.blocks[string(key)], keys = block, keys+len(block.places)
		return keys < shortlistKeys
	}
	return panics.Each(context.Background(), 2*runtime.GOMAXPROCS(0), len(partitions), func(_ context.Context, _, i int) error {
		return b.view(func(t *txn) {
			for key, block := range t.scan(indexBucket, hourKey(partitions[i].Hour)) {
				upper, _ := halves(block)
				if upperIsSound(key, block) && !add(key, s.shorten(upper)) {
					return
				}
			}
		})
	})
}

func (s *shortlist) shorten(upper []byte) (short shortBlock) {
	for i := s.asked.next(upper, 0); i < len(upper); i = s.asked.next(upper, i+8) {
		short.upper, short.places = append(short.upper, upper[i:i+8]...), append(short.places, uint16(i/8))
	}
	return short
}
