package buffer

import (
	"bufio"
	"cmp"
	"slices"
	"sort"

	"github.com/baler/baler/internal/schema"
)

// blockEvents trades the memory for a block against the retries that are read in vain with the one wanted.
const blockEvents = 4

// sortedRetries finds retries in scratch files that are in order of key. Looking up an event reads one
// small block, wherever its retries were. It holds 10 bytes for each event, and none for each copy.
type sortedRetries struct {
	// best has each event's best retry. all has every retry without its row, and an event's lie together.
	best, all *scratchFile
	// blocks end with an empty one, which marks where the files end.
	blocks []retryBlock
	// retried spares most events that have no retry the search for one.
	retried filter
	in      *bufio.Reader
}

// A retryBlock is a few events that follow each other in order of key.
type retryBlock struct {
	// lastHi is the upper half of its last key.
	lastHi uint64
	// best and all are where it starts in those files.
	best, all int64
	met       [blockEvents]meeting
}

func sortRetries(b *Buffer, reader *spoolReader, segments []*segment) (*sortedRetries, error) {
	sorter := &retrySorter{ranking: newRanking(b.def), file: newScratchFile(b.FS)}
	defer sorter.file.discard()
	var keys storedKeys
	var retry flatRetry
	for i, s := range segments {
		if len(s.Live) == 0 { // a spent segment's file may be gone
			continue
		}
		stored, err := reader.keys(s)
		if err != nil {
			return nil, err
		}
		keys = append(keys[:0], stored...)
		rows, err := reader.rows(s)
		if err := cmp.Or(err, sorter.file.err); err != nil {
			return nil, err
		}
		for row := range s.Live.rows() {
			retry = appendFlatRetry(retry[:0], keys.key(row), place{uint32(i), uint32(row)}, s.Outdated, rows, len(b.def.Columns))
			sorter.add(retry)
		}
	}
	r := &sortedRetries{best: newScratchFile(b.FS), all: newScratchFile(b.FS), in: bufio.NewReaderSize(nil, 64<<10)}
	r.retried.reset(min(liveRows(segments), RouteRows))
	r.fill(sorter)
	if err := cmp.Or(sorter.file.err, r.best.finish(), r.all.finish()); err != nil {
		r.discard()
		return nil, err
	}
	return r, nil
}

func (r *sortedRetries) fill(sorter *retrySorter) {
	var block retryBlock
	count := 0
	endBlock := func() {
		r.blocks = append(r.blocks, block)
		block = retryBlock{best: r.best.size, all: r.all.size}
	}
	for retry := range sorter.sorted() {
		if r.all.append(retry.withoutRow()); !retry.hasRow() {
			continue
		}
		r.best.append(retry)
		block.lastHi = retry.key().Hi
		r.retried.add(block.lastHi)
		if count++; count%blockEvents == 0 {
			endBlock()
		}
	}
	if count%blockEvents != 0 {
		endBlock()
	}
	endBlock()
}

// offer offers the best retry of each event that has one.
func (r *sortedRetries) offer(standing eventKeys, position int, to *challengers) error {
	one := schema.NewBatch(to.def.Columns)
	for row, key := range standing {
		if retry := r.meet(key, position); retry != nil {
			one.Truncate(0)
			retry.appendTo(one)
			to.offer(row, one, 0, retry.outdated())
		}
		position++
	}
	return r.best.err
}

// meet returns an event's best retry and notes the event's position, or returns nil if it has no retry.
func (r *sortedRetries) meet(key schema.Key, position int) flatRetry {
	if !r.retried.mayHave(key.Hi) {
		return nil
	}
	end := len(r.blocks) - 1
	// Keys that share their upper half may go on into the next block.
	for i := sort.Search(end, func(i int) bool { return r.blocks[i].lastHi >= key.Hi }); i < end; i++ {
		block, event := &r.blocks[i], 0
		for retry := range r.best.records(r.in, block.best, r.blocks[i+1].best) {
			if flatRetry(retry).key() == key {
				block.met[event] = meetingAt(position)
				return retry
			}
			event++
		}
		if block.lastHi > key.Hi {
			break
		}
	}
	return nil
}

// takeMet visits the retries of the events before a position, except those that it has visited already.
// It reads only the blocks that have some, and neighbours in one go.
func (r *sortedRetries) takeMet(before int, visit func(place)) error {
	due := func(m meeting) bool { return m.before(before) }
	for first, end := 0, 0; first < len(r.blocks)-1; first = end + 1 {
		for end = first; slices.ContainsFunc(r.blocks[end].met[:], due); {
			end++
		}
		if end == first {
			continue
		}
		event, taken := first*blockEvents, false
		var last schema.Key
		for record := range r.all.records(r.in, r.blocks[first].all, r.blocks[end].all) {
			retry := flatRetry(record)
			if event == first*blockEvents || retry.key() != last {
				met := &r.blocks[event/blockEvents].met[event%blockEvents]
				if taken = due(*met); taken {
					*met = 0
				}
				event, last = event+1, retry.key()
			}
			if taken {
				visit(retry.place())
			}
		}
	}
	return r.all.err
}

func (r *sortedRetries) discard() {
	r.best.discard()
	r.all.discard()
}
