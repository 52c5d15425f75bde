package buffer

import (
	"cmp"
	"slices"
	"time"

	"github.com/baler/baler/internal/holdings"
)

// A pastReading is one that the table knows of, and this state has not made.
type pastReading struct {
	holdings.Reading
	Learned time.Time `json:"learned"`
}

// Readings are filed under the path of their drop. Those that began in the middle of a drop are filed
// under their size too, by which the drop is known if it has been renamed since.
func readingKey(path string, size int64) []byte {
	return be.AppendUint64(append([]byte(path), 0), uint64(size))
}

func (t *txn) noteReadings(h *holdings.Holding) {
	for _, s := range h.Shares {
		if s.Seen < s.Inherited {
			t.noteReading(s.Reading)
		}
	}
}

func (t *txn) noteReading(r holdings.Reading) {
	if r.Path != "" {
		t.put(readingBucket, readingKey(r.Path, r.Size), pastReading{r, t.now()})
	}
	if r.Line > 0 {
		t.put(readingBucket, readingKey("", r.Size), pastReading{r, t.now()})
	}
}

// windowOf returns the window for a reading that this state makes for the first time.
func (t *txn) windowOf(r holdings.Reading) time.Duration {
	var past pastReading
	if t.get(readingBucket, readingKey(r.Path, r.Size), &past); past.Source != r.Source {
		past.Window = 0
	}
	if t.header.Table == nil {
		return past.Window
	}
	return max(past.Window, t.header.Table.Window)
}

// LearnReadings adds to the PastReadings.
func (s Holdings) LearnReadings(readings []holdings.Reading) error {
	return s.buffer.update(func(t *txn) {
		for _, r := range readings {
			t.noteReading(r)
		}
	})
}

// PastReadings returns the readings that another state may have made of a drop before it grew to
// its present size, the shortest first. Reading it in the same parts gives each the same source.
func (s Holdings) PastReadings(drop string, size int64) (found []holdings.Reading, err error) {
	err = s.buffer.view(func(t *txn) {
		paths := []string{drop}
		if renamed := new(pastReading); t.get(readingBucket, readingKey("", size), renamed) && renamed.Path != drop {
			paths = append(paths, renamed.Path)
		}
		for _, path := range paths {
			for _, past := range records[pastReading](t, readingBucket, append([]byte(path), 0)) {
				if past.Size < size {
					found = append(found, past.Reading)
				}
			}
		}
	})
	slices.SortFunc(found, func(a, b holdings.Reading) int { return cmp.Compare(a.Size, b.Size) })
	return found, err
}

func (t *txn) pruneReadings(now time.Time) {
	var old [][]byte
	for key, past := range records[pastReading](t, readingBucket, nil) {
		if now.Sub(past.Learned).Abs() > contentMemory {
			old = append(old, key)
		}
	}
	for _, key := range old {
		t.delete(readingBucket, key)
	}
}
