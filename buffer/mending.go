package buffer

import (
	"bytes"
	"slices"

	"github.com/baler/baler/internal/schema"
)

// A mending revises the fates of rows near a partition that has lost events or is being made again.
type mending struct {
	// confined is the buffer's, and may be nil.
	confined *Confinement
	// restores means that a partition has lost events, or that rows are read again.
	restores bool
	// recorded is the first partition that has never been retired, and so has all its shares.
	recorded schema.Hour
	// segments has each row's, by position.
	segments []*segment
	// lost are the partitions in the window that have lost events, and formerHomes says which of them had a key.
	lost        map[schema.Hour]*Partition
	formerHomes map[schema.Key][]schema.Hour
	// unkeyed has, by source, those of them that have a share of it and do not know their lost keys.
	unkeyed map[string][]schema.Hour
	// founded has, by source, the partitions to which it has given an event.
	founded map[string][]schema.Hour
	// lastParked is the last key to have had a copy parked, and parkedIn is where. The key's later copies follow that one.
	lastParked schema.Key
	parkedIn   *schema.Hour
}

// newMending returns nil if there is nothing to revise, as is usual.
func (r *routing) newMending() (*mending, error) {
	near, err := r.partitionsInWindow()
	partitions := slices.DeleteFunc(slices.Clone(near), func(p *Partition) bool { return p.Lost == 0 })
	again := slices.ContainsFunc(r.segments, func(s *segment) bool { return s.Restores != nil || s.Reread != nil })
	if err != nil || len(partitions) == 0 && !again && r.confined == nil {
		return nil, err
	}
	m := &mending{confined: r.confined, restores: len(partitions) > 0 || again, lost: map[schema.Hour]*Partition{}, formerHomes: map[schema.Key][]schema.Hour{}}
	for _, s := range r.segments {
		m.segments = append(m.segments, slices.Repeat([]*segment{s}, s.Live.count())...)
	}
	for _, p := range partitions {
		m.lost[p.Hour] = p
	}
	if again {
		if err := r.view(func(t *txn) { m.findUnkeyed(t, near) }); err != nil {
			return nil, err
		}
	}
	hits, err := r.hits(lostBucket, partitions, nil)
	for _, hit := range hits {
		key := r.set.entries[hit.entry].Key
		m.formerHomes[key] = append(m.formerHomes[key], hit.home)
	}
	return m, err
}

func (m *mending) findUnkeyed(t *txn, near []*Partition) {
	m.recorded = max(t.firstKept(), t.header.ForgottenBefore)
	m.unkeyed, m.founded = map[string][]schema.Hour{}, map[string][]schema.Hour{}
	for _, p := range near {
		if key, _ := t.bucket(lostBucket).Cursor().Seek(hourKey(p.Hour)); p.Lost > 0 && !bytes.HasPrefix(key, hourKey(p.Hour)) {
			for _, s := range t.readHolding(p.Hour).Shares {
				m.unkeyed[s.Source] = append(m.unkeyed[s.Source], p.Hour)
			}
		}
	}
	for i := 0; i < len(near) && len(m.unkeyed) > 0; i++ {
		for _, s := range t.readHolding(near[i].Hour).Shares {
			if s.First && m.unkeyed[s.Source] != nil {
				m.founded[s.Source] = append(m.founded[s.Source], near[i].Hour)
			}
		}
	}
}

// concerns reports whether the fate of a row whose key has no home may need revising. m may be nil.
func (m *mending) concerns(landed schema.Hour) bool {
	return m != nil && (m.restores || m.confined.excludes(landed))
}

// revise is given each key's copies together, in the order of reading.
func (m *mending) revise(f fate, e entry, window schema.Range) fate {
	s := m.segments[e.position]
	if f.stage == newEvents && m.parkedIn != nil && m.lastParked == e.Key && window.Has(*m.parkedIn) {
		f = fate{home: *m.parkedIn, stage: parked}
	} else if f.stage == newEvents {
		f = m.findHome(f, e.Key, s, window)
	}
	if f.stage == parked {
		m.lastParked, m.parkedIn = e.Key, new(f.home)
	}
	if m.confined.excludes(f.home) || s.Reread != nil && slices.Contains(s.Reread.Later, f.home) ||
		m.confined == nil && s.Restores != nil && (m.lost[f.home] == nil || !s.Restores.Has(f.home)) {
		f.stage = 0
	}
	return f
}

// findHome sends a row whose event stands nowhere to the partition that has lost it, if there is one.
func (m *mending) findHome(f fate, key schema.Key, s *segment, window schema.Range) fate {
	first := func(homes []schema.Hour) (schema.Hour, bool) {
		if at := slices.IndexFunc(homes, window.Has); at >= 0 {
			return homes[at], true
		}
		return 0, false
	}
	home, found := first(m.formerHomes[key])
	if !found && s.Returned && !s.WereNew && m.lost[s.Home] != nil {
		home, found = s.Home, true
	}
	mayStay := func() bool {
		return slices.Contains(s.Reread.Homes, f.home) || slices.Contains(m.founded[s.Origin.Source], f.home) || m.removed(f.home)
	}
	if !found && s.Reread != nil && !s.ofFile() && !mayStay() {
		// This home is a guess, so it is left to the drop's last reading: by then another copy may have shown the right one.
		if home, found = first(m.unkeyed[s.Origin.Source]); found && len(s.Reread.Later) > 0 {
			return fate{home: home}
		}
		// A retired partition has no record of its shares, so a guess could bring one of its own events back.
		found = found && f.home >= m.recorded
	}
	switch {
	case found && m.removed(home):
		return fate{home: home, stage: parked}
	case found:
		return fate{home: home, stage: newEvents, recovers: true}
	case s.Reread != nil && m.removed(f.home):
		return fate{home: f.home, stage: parked}
	}
	return f
}

func (m *mending) removed(p schema.Hour) bool { return m.lost[p] != nil && m.lost[p].Removed }
