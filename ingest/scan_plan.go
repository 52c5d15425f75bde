package ingest

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/baler/baler/internal/schema"
)

// A new, renamed or deleted drop changes its folder's modification time, which the listing of the
// parent shows. So parents are listed often, and a leaf only when its time has changed. An edit in
// place changes no folder: that is caught by listing the lively leaves always, and all now and then.
const (
	livelyLeaves      = 4
	remoteParentPolls = 10
	leafSweep         = 6 * time.Hour
	// timestampTick is the coarsest step of a file system's times. Within it, a folder can change
	// again and keep its time.
	timestampTick = 2 * time.Second
)

// plan marks the folders that a scan has to list, beside those that are still due.
func (l *Landing) plan() {
	l.expire(l.root, l.horizon())
	now := l.clock.now()
	l.lastScan = now
	polling := now >= l.nextPoll
	if l.markNamed() && !polling {
		return
	}
	l.root.due = true
	for _, f := range l.lively(livelyLeaves) {
		f.due = true
	}
	for f := range l.root.tree() {
		if f.listed < f.changed+timestampTick || polling && l.hasTurn(f, now) {
			f.due = true
		}
	}
	if polling {
		l.nextPoll = now + l.feed.Input.Poll.Duration
	}
}

// hasTurn reports whether a quiet folder's regular listing has come round.
func (l *Landing) hasTurn(f *folder, now time.Duration) bool {
	every := leafSweep
	if len(f.children) > 0 {
		if l.local {
			return true
		}
		every = remoteParentPolls * l.feed.Input.Poll.Duration
	}
	// Multiples of the golden ratio spread any number of folders evenly over the interval.
	_, phase := math.Modf(float64(f.number) * math.Phi)
	offset := time.Duration(phase * float64(every))
	return (now+offset)/every > (f.listed+offset)/every
}

// lively returns the folders where drops are most likely to land, with all above them, some more
// than once. They are n leaves, the newest and those changed last, and any of the present hour.
func (l *Landing) lively(n int) (folders []*folder) {
	var leaves []*folder
	for f := range l.root.tree() {
		if len(f.children) == 0 {
			leaves = append(leaves, f)
		}
	}
	newest := slices.MaxFunc(leaves, func(a, b *folder) int { return a.compare(b.place) })
	leaves = slices.DeleteFunc(leaves, func(f *folder) bool { return f == newest })
	slices.SortFunc(leaves, func(a, b *folder) int {
		if a.changed == b.changed {
			return b.compare(a.place)
		}
		return cmp.Compare(b.changed, a.changed)
	})
	present := schema.HourOf(l.clock.wall().In(l.zone))
	for i, f := range slices.Insert(leaves, 0, newest) {
		if i < n || f.dated() && f.period.Has(present) {
			for ; f != nil; f = f.parent {
				folders = append(folders, f)
			}
		}
	}
	return folders
}

// horizon returns the earliest hour whose folders are scanned.
func (l *Landing) horizon() schema.Hour {
	if l.feed.Input.Horizon.Duration == 0 {
		return schema.Always.From
	}
	return schema.HourOf(l.clock.wall().Add(-l.feed.Input.Horizon.Duration).In(l.zone))
}

// expire lets go of the folders beyond the horizon, but not while they have drops to read.
func (l *Landing) expire(f *folder, horizon schema.Hour) {
	for _, child := range f.children {
		l.expire(child, horizon)
	}
	if f.period.To < horizon && !f.due && len(f.children) == 0 {
		f.detach()
	}
}
