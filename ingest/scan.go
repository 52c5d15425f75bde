package ingest

import (
	"iter"
	"math"
	"time"

	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
)

// Scan makes one pass over the folders that are due, and yields the unread drops that are
// complete. The consumer may stop at any point: a folder stays due, and its drops come again,
// until a listing of it shows nothing unread.
func (l *Landing) Scan(unread Unread) iter.Seq2[Drop, error] {
	return func(yield func(Drop, error) bool) {
		defer l.moveWatches()
		l.plan()
		l.settling = math.MaxInt64
		for queue := (folderQueue{l.root}); len(queue) > 0; {
			f := queue.next()
			if f.due {
				drops, err := l.refresh(f, unread)
				// Without its root, as when a disk is not mounted, the rest would only seem gone.
				if err != nil && (!yield(Drop{}, err) || f == l.root) {
					return
				}
				if !l.offer(f, drops, yield) {
					return
				}
			}
			for _, child := range f.children {
				queue.add(child)
			}
		}
		l.scanned = true
	}
}

// refresh lists a folder and returns its unread drops.
func (l *Landing) refresh(f *folder, unread Unread) ([]storage.Entry, error) {
	began := l.clock.now()
	drops, folders, err := l.list(f.place)
	if f != l.root && vanished(err) {
		f.parent.due, f.hasUnread, f.sightings = true, false, nil
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	f.listed = began
	for _, gone := range l.adopt(f, folders) {
		for below := range gone.tree() {
			if _, err := unread.of(below.place, nil); err != nil {
				return nil, err
			}
		}
		gone.detach()
	}
	if drops, err = unread.of(f.place, drops); err != nil {
		return nil, err
	}
	l.sight(f, drops)
	f.hasUnread = len(drops) > 0
	f.due = f.hasUnread
	return drops, nil
}

// adopt makes the listed folders f's children, due if new or changed. It returns the other children.
func (l *Landing) adopt(f *folder, listed []storage.Entry) (gone []*folder) {
	now, horizon := l.clock.now(), l.horizon()
	present := make(map[string]bool, len(listed))
	for _, entry := range listed {
		present[entry.Name] = true
		version := versionOfEntry(entry)
		if child := f.children[entry.Name]; child != nil {
			if child.version != version {
				child.version, child.changed, child.due = version, now, true
			}
		} else if at := f.child(entry.Name); at.period.To >= horizon {
			if f.children == nil {
				f.children = map[string]*folder{}
			}
			l.found++
			f.children[entry.Name] = &folder{
				place: at, parent: f, number: l.found, version: version, changed: now - l.age(entry), due: true,
			}
		}
	}
	for name, child := range f.children {
		if !present[name] {
			gone = append(gone, child)
		}
	}
	return gone
}

// NextScan returns the time until a scan is next worth making: the poll, or sooner when a drop
// will have settled. It is never zero, so a loop that skips its scan does not spin.
func (l *Landing) NextScan() time.Duration {
	now := l.clock.now()
	// Drops that settle close together share a scan.
	gap := l.feed.Input.Settle.Duration / 10
	if !l.local {
		gap *= 5
	}
	wait := l.nextPoll - now
	for f := range l.root.tree() {
		for _, s := range f.sightings {
			if ripe := l.ripeAt(s); ripe > l.lastScan {
				wait = min(wait, max(ripe-now, gap))
			}
		}
	}
	return min(max(wait, 10*time.Millisecond), l.feed.Input.Poll.Duration)
}

// Waiting returns the earliest dated folder whose last listing showed an unread drop.
func (l *Landing) Waiting() (oldest schema.Hour, found bool) {
	for f := range l.root.tree() {
		if f.hasUnread && f.dated() && (!found || f.period.From < oldest) {
			oldest, found = f.period.From, true
		}
	}
	return oldest, found
}

// Remembers is false if a folder is known to be gone, or is beyond input.horizon and no longer
// scanned. The ledger may then forget it. It is true until a scan has run to its end.
func (l *Landing) Remembers(folder string) bool {
	if !l.scanned || l.root.find(folder) != nil {
		return true
	}
	if placeOf(folder).period.To < l.horizon() {
		return false
	}
	// A Walk may have read a folder that no scan has come upon yet.
	_, err := l.fsys.Stat(folder)
	return !vanished(err)
}

// Rescan makes every folder due.
func (l *Landing) Rescan() {
	for f := range l.root.tree() {
		f.due = true
	}
}
