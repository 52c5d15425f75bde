package buffer

import (
	"bufio"
	"bytes"
	"container/heap"
	"iter"
	"slices"
)

const (
	// sortBytes of retries are sorted in memory at once.
	sortBytes = 8 << 20
	// mergeBytes are read from each sorted part at once.
	mergeBytes = 16 << 10
)

// A retrySorter puts any number of retries in order of key. It sorts a part at a time into a scratch
// file, and then merges the parts.
type retrySorter struct {
	ranking
	file *scratchFile
	// partEnds are offsets in the file.
	partEnds []int64
	// pending are the retries of the next part, and memory holds their bytes.
	pending []flatRetry
	memory  []byte
}

// add takes a copy of a retry. Retries must come in the order of reading.
func (s *retrySorter) add(retry flatRetry) {
	if len(s.memory)+len(retry) > cap(s.memory) {
		s.writePart()
		s.memory = slices.Grow(s.memory[:0], max(sortBytes, len(retry)))
	}
	s.memory = append(s.memory, retry...)
	s.pending = append(s.pending, s.memory[len(s.memory)-len(retry):])
}

func (s *retrySorter) writePart() {
	slices.SortFunc(s.pending, func(a, b flatRetry) int { return bytes.Compare(a, b) })
	for retry := range s.knockOut(slices.Values(s.pending)) {
		s.file.append(retry)
	}
	s.partEnds, s.pending = append(s.partEnds, s.file.size), s.pending[:0]
}

// sorted yields the retries as knockOut does. If it ends early, the file has the error.
func (s *retrySorter) sorted() iter.Seq[flatRetry] {
	s.writePart()
	s.pending, s.memory = nil, nil
	_ = s.file.finish() // the file keeps its error
	return s.knockOut(s.merge)
}

// knockOut takes retries in order of key, and those of a key that have rows in the order of reading.
// For each key it yields the beaten ones without their rows, and then the best. Each is valid until the next.
func (s *retrySorter) knockOut(retries iter.Seq[flatRetry]) iter.Seq[flatRetry] {
	return func(yield func(flatRetry) bool) {
		var best flatRetry
		for retry := range retries {
			more, leads := true, true
			switch {
			case best == nil:
			case retry.key() != best.key():
				more = yield(best)
			case retry.hasRow() && (!best.hasRow() || s.beats(retry.rank(s.ranking), best.rank(s.ranking))):
				more = yield(best.withoutRow())
			default:
				more, leads = yield(retry.withoutRow()), false
			}
			if !more {
				return
			}
			if leads {
				best = append(best[:0], retry...)
			}
		}
		if best != nil {
			yield(best)
		}
	}
}

// merge yields the retries of all parts in order of key, and those of a key part by part.
func (s *retrySorter) merge(yield func(flatRetry) bool) {
	var parts partHeap
	start := int64(0)
	for _, end := range s.partEnds {
		next, stop := iter.Pull(s.file.records(bufio.NewReaderSize(nil, mergeBytes), start, end))
		defer stop()
		if head, found := next(); found {
			parts = append(parts, &sortedPart{head, next})
		}
		start = end
	}
	heap.Init(&parts)
	for len(parts) > 0 && yield(parts[0].head) {
		if head, found := parts[0].next(); found {
			parts[0].head = head
			heap.Fix(&parts, 0)
		} else {
			heap.Pop(&parts)
		}
	}
}

type sortedPart struct {
	head flatRetry
	next func() ([]byte, bool)
}

// A partHeap has the part with the least head on top. Of two heads with one key, that of the earlier
// part has the earlier place, and so is less.
type partHeap []*sortedPart

func (h partHeap) Len() int           { return len(h) }
func (h partHeap) Less(i, j int) bool { return bytes.Compare(h[i].head, h[j].head) < 0 }
func (h partHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *partHeap) Push(part any)     { *h = append(*h, part.(*sortedPart)) }

func (h *partHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
