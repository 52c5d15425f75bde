package buffer

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/baler/baler/internal/schema"
)

// RouteRows is how many rows are routed at once. Each time costs one scan of the window's index, or of a shortlist.
const RouteRows = 1 << 20

// routeSegments bounds the memory of a routing of very small drops.
const routeSegments = 16 << 10

// A fate is what routing makes of a row. A stage of 0 means that the row is not kept.
type fate struct {
	home  schema.Hour
	stage stage
	// recovers marks a new event that takes the place of one which its home has lost.
	recovers bool
	// deleted marks a retry of an event that was deleted from its home, or any row whose home is retired. It is counted, and not kept.
	deleted bool
}

// A routing finds the homes of the first unrouted rows. Rows are numbered by position, in the
// order of reading, so the result is the same however they are batched.
type routing struct {
	*Buffer
	reader  *spoolReader
	scope   Scope
	lastSeq uint64
	// kept is the first partition that is not retired.
	kept     schema.Hour
	segments []*segment
	// more says that other rows wait behind these.
	more      bool
	keys      []schema.Key
	landed    []schema.Hour
	windows   map[schema.Hour]schema.Range
	set       keySet
	fates     []fate
	shortlist shortlist
	// homes are the partitions that get new events, in order, and runs are their keys.
	homes []schema.Hour
	runs  []*run
}

// routings keeps their memory while rows keep coming, and no longer.
var routings = sync.Pool{New: func() any { return new(routing) }}

// Route gives every unrouted row its home. The partitions within the window of each must have been
// compared with the table, and adopted where they differ.
func (b *Buffer) Route(ctx context.Context, published PublishedKeys) error {
	return b.forever().Route(ctx, published, Scope{})
}

// A Scope leaves some rows unrouted. The zero Scope leaves none.
type Scope struct {
	// ThroughReread leaves all that comes after the last rows that are read again or salvaged.
	ThroughReread bool
	// Unknown are partitions whose keys cannot be known for now. Rows that may be their retries are left.
	Unknown []schema.Range
	// Deleted, if it is set, yields the events that must stay away from the partitions in a range.
	Deleted func(within schema.Range) iter.Seq2[schema.Deleted, error]
	// Erased, if it is set, yields the events that must stay away from every partition. Bar is given those that a
	// row would have brought back, with the partition. It records them as deleted from there, before the row is dropped.
	Erased iter.Seq2[schema.Keys, error]
	Bar    func(p schema.Hour, keys []schema.Key) error
}

func (s Scope) leaves(seg *segment, def *schema.Table) bool {
	for landed := range seg.Landed {
		if len(s.Unknown) > 0 && slices.ContainsFunc(s.Unknown, def.Around(landed).Overlaps) {
			return true
		}
	}
	return false
}

// Route is Buffer.Route for the rows in a scope.
func (m Moment) Route(ctx context.Context, published PublishedKeys, scope Scope) error {
	r := routings.Get().(*routing)
	r.Buffer, r.reader, r.scope, r.lastSeq = m.buffer, m.buffer.newSpoolReader(), scope, m.seq
	defer func() {
		r.reader.close()
		r.Buffer, r.reader, r.runs, r.shortlist = nil, nil, nil, shortlist{}
		routings.Put(r)
	}()
	for ctx.Err() == nil {
		if err := r.gather(); err != nil || len(r.segments) == 0 {
			return err
		}
		hits, err := r.lookUp(published)
		if err != nil {
			return err
		}
		mending, err := r.newMending()
		if err != nil {
			return err
		}
		absent, err := r.lookUpAbsentees()
		if err != nil {
			return err
		}
		r.decide(hits, absent, mending)
		if err := absent.record(scope); err != nil {
			return err
		}
		if err := r.commit(); err != nil {
			return err
		}
		r.confined.tellOfCrossings(r)
	}
	return ctx.Err()
}

func (r *routing) gather() error {
	err := r.view(func(t *txn) {
		r.kept = t.firstKept()
		r.segments, r.more = r.next(t, cmp.Or(r.routeRows, RouteRows), routeSegments)
	})
	if err != nil {
		return err
	}
	rows, widths := liveRows(r.segments), map[schema.Hour]time.Duration{}
	r.keys, r.landed = sized(r.keys, rows)[:0], sized(r.landed, rows)[:0]
	for _, s := range r.segments {
		stored, err := r.reader.keys(s)
		if err != nil {
			return err
		}
		for row := range s.Live.rows() {
			r.keys, r.landed = append(r.keys, stored.key(row)), append(r.landed, stored.landed(row))
		}
		for p := range s.Landed {
			widths[p] = max(widths[p], r.def.Window, s.Origin.Window)
		}
	}
	r.windows = map[schema.Hour]schema.Range{}
	for p, width := range widths {
		r.windows[p] = r.def.Layout().Around(p, width)
	}
	return nil
}

// next returns the first segments that are to be routed, up to so many rows or segments, and whether there are more.
func (r *routing) next(t *txn, mostRows, mostSegments int) (found []*segment, more bool) {
	rows := 0
	for s := range t.unrouted(r.scope.ThroughReread) {
		if s.Seq > r.lastSeq || r.scope.leaves(s, r.def) {
			continue
		}
		if rows > 0 && rows+s.Live.count() > mostRows || len(found) == mostSegments {
			return found, true
		}
		found, rows = append(found, s), rows+s.Live.count()
	}
	return found, false
}

// unrouted yields those segments in the order of reading. See Scope for throughReread.
func (t *txn) unrouted(throughReread bool) iter.Seq[*segment] {
	if throughReread {
		waiting := t.segments(unrouted, 0)
		for len(waiting) > 0 && !waiting[len(waiting)-1].routesBeforeRestore() {
			waiting = waiting[:len(waiting)-1]
		}
		return slices.Values(waiting)
	}
	return func(yield func(*segment) bool) {
		for _, s := range records[segment](t, segmentBucket, segmentPrefix(unrouted, 0)) {
			if !yield(s) {
				return
			}
		}
	}
}

func (r *routing) inWindow(p schema.Hour) bool {
	for _, window := range r.windows {
		if window.Has(p) {
			return true
		}
	}
	return false
}

func (r *routing) partitionsInWindow() ([]*Partition, error) {
	all := schema.Never
	for _, window := range r.windows {
		all = schema.Range{From: min(all.From, window.From), To: max(all.To, window.To)}
	}
	found, err := r.Partitions(all)
	return slices.DeleteFunc(found, func(p *Partition) bool { return !r.inWindow(p.Hour) }), err
}

// lookUp returns the homes that the rows' keys have, in order of entry and then of home.
func (r *routing) lookUp(published PublishedKeys) (hits []hit, err error) {
	partitions, err := r.partitionsInWindow()
	if err != nil {
		return nil, err
	}
	for _, p := range partitions {
		if !p.Indexed && len(p.Files) > 0 {
			if err := r.reload(p, published, &r.set); err != nil {
				return nil, err
			}
		}
	}
	r.set.build(r.keys, r.landed)
	if err := r.renewShortlist(partitions); err != nil {
		return nil, err
	}
	return r.hits(indexBucket, partitions, r.shortlist.blocks)
}

func (r *routing) hits(bucket string, partitions []*Partition, short map[string]shortBlock) (hits []hit, err error) {
	err = r.view(func(t *txn) {
		for _, p := range partitions {
			hits = t.lookUp(hits, bucket, p.Hour, &r.set, short)
		}
	})
	slices.SortFunc(hits, func(a, b hit) int { return cmp.Or(cmp.Compare(a.entry, b.entry), cmp.Compare(a.home, b.home)) })
	return hits, err
}

// decide takes each key's copies in the order of reading. A copy goes to the first home that the
// key has within its window. If there is none, it makes one where it landed, unless its event was
// deleted within the window or erased anywhere, or that partition is retired.
func (r *routing) decide(hits []hit, absent *absentees, m *mending) {
	r.fates, r.homes, r.runs = sized(r.fates, len(r.keys)), nil, nil
	for position, landed := range r.landed {
		r.fates[position] = fate{home: landed, stage: newEvents}
	}
	// Positions are random here, so a key's first copy is decided without a look at its fate.
	var homes []schema.Hour
	var last *run
	var lastHome schema.Hour
	for i, e := range r.set.entries {
		if i == 0 || e.Key != r.set.entries[i-1].Key {
			for homes = homes[:0]; len(hits) > 0 && int(hits[0].entry) == i; hits = hits[1:] {
				homes = append(homes, hits[0].home)
			}
		}
		if len(homes) > 0 || m.concerns(e.landed) || absent.any() || e.landed < r.kept {
			f := &r.fates[e.position]
			if at := slices.IndexFunc(homes, r.windows[f.home].Has); at >= 0 {
				*f = fate{home: homes[at], stage: retries}
			} else if at := slices.IndexFunc(absent.deleted[e.Key], r.windows[f.home].Has); at >= 0 {
				*f = fate{home: absent.deleted[e.Key][at], stage: retries, deleted: true}
			}
			if m != nil {
				*f = m.revise(*f, e, r.windows[e.landed])
			}
			if f.stage == newEvents && (f.home < r.kept || !f.recovers && absent.bar(e.Key, f.home)) {
				*f = fate{home: f.home, stage: retries, deleted: true}
			}
			if f.stage != newEvents {
				continue
			}
			e.landed = f.home
		}
		if homes = append(homes, e.landed); len(homes) > 1 {
			slices.Sort(homes)
		}
		if last == nil || lastHome != e.landed {
			last, lastHome = r.run(e.landed), e.landed
		}
		last.add(e.Key)
	}
}

// run returns the run of a partition's new keys.
func (r *routing) run(p schema.Hour) *run {
	at, found := slices.BinarySearch(r.homes, p)
	if !found {
		r.homes, r.runs = slices.Insert(r.homes, at, p), slices.Insert(r.runs, at, new(run))
	}
	return r.runs[at]
}
