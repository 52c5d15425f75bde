package ingest

import (
	"maps"
	"path/filepath"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/baler/baler/internal/panics"
)

const (
	watchedLeaves = 32
	// watchPause is the least time between two wakings, and between two events for one file.
	watchPause = 50 * time.Millisecond
)

// Watch returns a channel that fires when a scan is worth making ahead of NextScan. Only the
// lively folders of a local landing area are watched; scans find everything without it.
func (l *Landing) Watch() <-chan struct{} {
	if l.local && l.watcher == nil {
		events, err := fsnotify.NewWatcher()
		if err != nil {
			l.warn(cannotWatch, ".", "error", err)
			return nil
		}
		l.watcher = &folderWatcher{
			events: events, root: filepath.Clean(l.feed.Landing), wake: make(chan struct{}, 1),
			watched: map[string]bool{}, named: map[string]bool{}, touched: map[string]bool{}, missed: map[string]bool{},
		}
		listen := l.watcher.listen
		l.watcher.running.Go(func() {
			if err := panics.CatchFunc(listen); err != nil {
				l.log.Error(cannotWatch, "error", err)
			}
		})
		l.moveWatches()
	}
	if l.watcher == nil {
		return nil
	}
	return l.watcher.wake
}

const cannotWatch = "cannot watch a folder, so its drops wait for input.poll"

// markNamed makes the folders that events have named due, and reports whether there were any.
func (l *Landing) markNamed() bool {
	w := l.watcher
	if w == nil {
		return false
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for dir := range w.named {
		if f := l.root.find(dir); f != nil {
			f.due = true
		}
	}
	for dir := range w.missed {
		if f := l.root.find(dir); f != nil {
			f.crowd = nil
		}
	}
	for name := range w.touched {
		if f := l.root.find(filepath.Dir(name)); f != nil && f.crowd != nil {
			f.crowd.names[filepath.Base(name)] = true
		}
	}
	some := len(w.named) > 0
	clear(w.named)
	clear(w.missed)
	w.touched = map[string]bool{} // clear would keep the memory of a flood
	select {
	case <-w.wake: // this scan answers it
	default:
	}
	return some
}

// moveWatches watches the lively folders and no others. A folder that gains a watch counts as
// named, since a drop may have come between its listing and the watch.
func (l *Landing) moveWatches() {
	w := l.watcher
	if w == nil {
		return
	}
	wanted := map[string]bool{}
	for _, f := range l.lively(watchedLeaves) {
		wanted[f.path] = false
		for _, s := range f.sightings {
			wanted[f.path] = wanted[f.path] || !s.probed
		}
	}
	w.mutex.Lock()
	before := w.watched
	w.watched = maps.Clone(wanted)
	w.mutex.Unlock()

	// The mutex is free here, since fsnotify may wait for its events to be taken.
	for dir := range before {
		if _, keep := wanted[dir]; !keep {
			_ = w.events.Remove(filepath.Join(w.root, dir)) // a deleted folder has lost its watch already
		}
	}
	for dir := range wanted {
		if _, has := before[dir]; has {
			continue
		}
		err := w.events.Add(filepath.Join(w.root, dir))
		if err != nil && !vanished(err) {
			l.warn(cannotWatch, dir, "error", err)
		}
		w.added(dir, err == nil)
	}
}

// A folderWatcher gathers fsnotify's events into the set of folders that they name.
type folderWatcher struct {
	events  *fsnotify.Watcher
	root    string
	wake    chan struct{}
	running sync.WaitGroup

	mutex sync.Mutex
	// watched is true for a folder with a drop that has yet to settle. A scan is coming for that
	// anyway, so writes in the folder wake nobody.
	watched map[string]bool
	named   map[string]bool
	// touched are the paths that were made or changed, and missed the folders where events may not
	// have told of all such.
	touched, missed map[string]bool
	waking          bool
}

func (w *folderWatcher) listen() {
	var last fsnotify.Event
	for {
		select {
		case event, open := <-w.events.Events:
			if !open {
				return
			}
			w.note(event)
			if event == last {
				// The kernel merges a run of equal events that nobody has read, so a pause makes
				// thousands of small writes cost one.
				time.Sleep(watchPause)
			}
			last = event
		case _, open := <-w.events.Errors:
			if !open {
				return
			}
			w.nameAll() // events were lost
		}
	}
}

func (w *folderWatcher) note(event fsnotify.Event) {
	name, err := filepath.Rel(w.root, event.Name)
	if err != nil || name != "." && ignoredName(filepath.Base(name), ignoredFiles) {
		return
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if event.Has(fsnotify.Remove | fsnotify.Rename) {
		if _, was := w.watched[name]; was {
			w.missed[name] = true
		}
		delete(w.watched, name)
	} else {
		w.touched[name] = true
	}
	dir := filepath.Dir(name)
	if event.Op != fsnotify.Write || !w.watched[dir] {
		w.name(dir)
	}
}

func (w *folderWatcher) added(dir string, ok bool) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if ok {
		w.missed[dir] = true
		w.name(dir)
	} else {
		delete(w.watched, dir)
	}
}

func (w *folderWatcher) nameAll() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for dir := range w.watched {
		w.missed[dir] = true
		w.name(dir)
	}
}

// name asks for a look at a folder. Its caller holds the mutex.
func (w *folderWatcher) name(dir string) {
	w.named[dir] = true
	if !w.waking {
		w.waking = true
		time.AfterFunc(watchPause, w.fire)
	}
}

func (w *folderWatcher) fire() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.waking = false
	if len(w.named) > 0 && len(w.wake) == 0 {
		w.wake <- struct{}{}
	}
}

func (w *folderWatcher) close() error {
	defer w.running.Wait()
	return w.events.Close()
}
