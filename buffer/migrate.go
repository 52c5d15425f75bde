package buffer

import (
	"cmp"
	"slices"

	"github.com/baler/baler/internal/holdings"
	"github.com/baler/baler/internal/schema"
)

// migrate brings a state of version 1 up to date, in one transaction.
func (b *Buffer) migrate() error {
	current := false
	if err := b.view(func(t *txn) {
		current = t.header.Version == formatVersion
		if current && slices.ContainsFunc(buckets, func(name string) bool { return t.bucket(name) == nil }) {
			t.damaged("a bucket is missing")
		}
	}); err != nil || current {
		return err
	}
	return b.update(func(t *txn) {
		for _, name := range buckets {
			_, err := t.tx.CreateBucketIfNotExists([]byte(name))
			t.fail(err)
		}
		if t.header.Version = formatVersion; t.err == nil && b.def != nil {
			t.guessHoldings(b.def)
		}
	})
}

// guessHoldings makes holdings of what version 1 knew: a partition's files and counts, and in which
// partitions each drop landed, but not where its retries went.
func (t *txn) guessHoldings(def *schema.Table) {
	partitions := t.partitions(schema.Always)
	readings := t.guessShares(def)
	buffered := t.holdSegments(readings)
	// A drop of nothing but retries has left no trace where it landed, but may have corrected a neighbour.
	for _, h := range t.holdings {
		for _, s := range h.Shares {
			s.Applied = s.Guessed && (!buffered[s.Source] || s.Waiting == 0 && t.backlog(h.Partition).Unrouted == 0)
		}
	}
	for _, p := range partitions {
		h, routed := t.holding(p.Hour), t.backlog(p.Hour).New
		published := p.Rows() + max(0, p.Lost-p.Restored)
		h.Files, h.Removed, h.Unrecorded, h.Events = p.Files, p.Removed, true, published+routed
		h.Own.Found, h.Own.Entered = p.Unclaimed, holdings.Figures{Published: published - p.Unclaimed, Duplicates: p.Duplicates}
		h.Own.Unshared = published - p.Unclaimed + p.Duplicates + routed
		for _, s := range h.Shares {
			h.Own.Unshared -= s.Seen
			s.Applied, s.Doubted = s.Applied || s.Guessed && (len(p.Files) > 0 || p.Duplicates > 0), s.Guessed && p.Lost > 0
		}
	}
	for _, p := range partitions {
		if p.Lost > 0 {
			t.doubtNeighbours(def, t.holding(p.Hour).Holding)
			t.header.Restores = with(t.header.Restores, p.Hour)
		}
	}
}

// guessShares gives each drop a share where it landed, and returns the readings by source.
func (t *txn) guessShares(def *schema.Table) map[string]holdings.Reading {
	type landing struct {
		reading    holdings.Reading
		seq        uint64
		partitions []schema.Hour
	}
	var landings []landing
	readings := map[string]holdings.Reading{}
	for key, r := range records[Record](t, dropBucket, nil) {
		if source := string(r.Source()); !r.Repeat && !r.Rejected {
			readings[source] = holdings.Reading{Source: source, Path: keyDrop(key), Size: r.Size, Window: def.Window}
			landings = append(landings, landing{readings[source], r.Seq, r.Partitions})
		}
	}
	// The place of a drop that has gone is not known. It counts as the last, so that no other overrules it.
	for key, sources := range records[[]Source](t, sourceBucket, nil) {
		for _, source := range *sources {
			if _, present := readings[string(source)]; !present {
				landings = append(landings, landing{holdings.Reading{Source: string(source)}, t.header.Seq + 1, []schema.Hour{def.Layout().Partition(keyHour(key))}})
			}
		}
	}
	slices.SortStableFunc(landings, func(a, b landing) int { return cmp.Compare(a.seq, b.seq) })
	for _, l := range landings {
		for _, p := range l.partitions {
			share := t.shareOf(p, l.reading)
			share.Guessed, share.First, t.holding(p).Unrecorded = true, true, true
		}
	}
	return readings
}

// holdSegments enters the buffered rows in their holdings. The backlogs and the accounts have them
// already. It returns their sources.
func (t *txn) holdSegments(readings map[string]holdings.Reading) map[string]bool {
	sources := map[string]bool{}
	for _, s := range t.allSegments() {
		source := string(sourceOf(s.Content))
		sources[source] = true
		s.Origin = cmp.Or(readings[source], holdings.Reading{Source: source})
		t.putSegment(s)
		if t.hold(s, +1); s.Stage == newEvents || s.Stage == retries {
			count(t.shareOf(s.Home, s.Origin), s, s.Live.count())
		}
	}
	return sources
}
