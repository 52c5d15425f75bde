// Package feed joins ingest, buffer and writer. Its one path is: take drops into the buffer, then
// flush what is due. Pass does that once for the sidecar; Replay does it to the end.
package feed

import (
	"errors"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/ingest"
	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/hive"
	"github.com/baler/baler/internal/panics"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/writer"
)

// Env is what a feed takes from the outside world.
type Env struct {
	Log *slog.Logger
	Now func() time.Time
	// Open opens the landing area, the table and the state's folder.
	Open func(location string, options storage.Options) (storage.FS, error)
	// Intercept is as in buffer.Options.
	Intercept func(commit func() error) error
	// Readers is how many drops are read at once. Zero means one to a core.
	Readers int
}

// System returns the real world.
func System(log *slog.Logger) Env { return Env{Log: log, Now: time.Now, Open: storage.Open} }

// A Feed is an open feed. It is for one goroutine, but any may call Status or Do.
type Feed struct {
	env   Env
	log   *slog.Logger
	state *state

	landingFS, tableFS storage.FS
	landing            *ingest.Landing
	// table is nil until attach, and again after a failure.
	table *writer.Table
	// former is what table was before a failure. It only keeps the lock.
	former *writer.Table
	hive   *hive.Table

	// onPublish is nil unless that command is running, or has ended since the last announcement.
	onPublish *onPublish
	// stock is nil when table is.
	stock *inventory
	// setbacks are those of the attempt under way.
	setbacks *setbacks
	// unsettled counts the unread drops that the last pass saw and did not take.
	unsettled int
	// routed says that rows have been routed since the feed last rested.
	routed bool
	// written, during a replay, has by name each file that it has published.
	written map[string]WrittenFile
	// pace, during a replay, is waited for before each call on the table.
	pace atomic.Pointer[func()]
	// held, while a rebuild or a dry run rests on some partitions' files, says which are not flushed.
	held func(schema.Hour) bool
	// rebuilding is the range that a rebuild is making again.
	rebuilding *schema.Range
	// own, while a sidecar does a job, are its settings without the job's flags.
	own *config.Feed
	// unproven has, by content, when a proof of a drop last failed.
	unproven map[string]time.Time
	// tasks has the time at which each occasional task last ran.
	tasks   map[string]time.Time
	jobs    chan job
	reloads chan *config.Feed

	// mu is held to change what follows, and by other goroutines to read it.
	mu     sync.RWMutex
	cfg    *config.Feed
	buffer *buffer.Buffer
	health health
}

// Open takes the feed's state, or returns a *HeldError. It needs neither landing area nor table,
// though it asks the table for its id if there are several states to choose from.
func Open(cfg *config.Feed, stateRoot string, env Env) (*Feed, error) {
	return openAt(env.StateDir(stateRoot, cfg), cfg, env)
}

func openAt(dir string, cfg *config.Feed, env Env) (*Feed, error) {
	f := &Feed{
		env: env, log: env.Log.With("feed", cfg.Name),
		tasks: map[string]time.Time{}, unproven: map[string]time.Time{}, jobs: make(chan job), reloads: make(chan *config.Feed, 1),
	}
	var err error
	if f.state, err = holdState(dir, env); err != nil {
		return nil, err
	}
	_ = os.RemoveAll(f.scratch()) // only to free the disk after a crash
	if err = panics.Catch(f.openBuffer); err == nil {
		err = panics.Catch(func() error { return f.connect(cfg) })
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	if b, _ := readBinding(dir); b.Location == "" && f.def() != nil && namedAfter(dir, cfg.Table) {
		// An earlier release made this state. If this fails, the binding is written when the table is reached.
		_ = binding{TableID: f.def().ID}.save(dir, cfg.Table)
	}
	return f, nil
}

// Close lets go of the table and the state. Buffered rows stay buffered.
func (f *Feed) Close() error {
	err := panics.CatchFunc(f.disconnect)
	return errors.Join(err, f.closeBuffer(), f.state.release())
}

// Config returns the settings in force.
func (f *Feed) Config() *config.Feed {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.cfg
}

// Accepts returns the error that Reconfigure would.
func (f *Feed) Accepts(cfg *config.Feed) error {
	f.mu.RLock()
	defer f.mu.RUnlock()
	if f.buffer == nil || f.buffer.Table() == nil {
		return nil
	}
	_, err := cfg.Define(f.buffer.Table(), nil)
	return err
}

// Reconfigure changes the settings of the same table, or keeps the old ones if the table refuses.
func (f *Feed) Reconfigure(cfg *config.Feed) error {
	if err := f.Accepts(cfg); err != nil {
		return err
	}
	return f.connect(cfg)
}

func (f *Feed) connect(cfg *config.Feed) error {
	options := cfg.Storage.Options()
	options.TempDir = f.state.dir
	landingFS, err := f.env.Open(cfg.Landing, options)
	if err != nil {
		return err
	}
	tableFS, err := f.env.Open(cfg.Table, options)
	if err != nil {
		return errors.Join(err, landingFS.Close())
	}
	f.disconnect()
	f.change(func() { f.cfg = cfg })
	f.landingFS, f.tableFS, f.hive = landingFS, storage.Throttle(tableFS, f.keepPace), hive.New(cfg)
	f.landing = f.newLanding(landingFS)
	return nil
}

func (f *Feed) newLanding(fsys storage.FS) *ingest.Landing {
	zone, _ := time.LoadLocation(f.cfg.Timezone) // the configuration has checked it
	return ingest.NewLanding(fsys, f.cfg, zone, f.env.Now, f.log)
}

func (f *Feed) disconnect() {
	if f.landing == nil {
		return
	}
	f.detach()
	f.releaseFormerLock()
	f.onPublish.stop()
	f.onPublish = nil
	if f.hive != nil {
		_ = f.hive.Close()
	}
	_, _, _ = f.landing.Close(), f.landingFS.Close(), f.tableFS.Close()
}

func (f *Feed) change(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
}

// def is the table's definition, or nil until the first rows have shown its columns.
func (f *Feed) def() *schema.Table { return f.buffer.Table() }

// every reports whether a task has not run for a period, and takes it that it now does.
func (f *Feed) every(period time.Duration, task string) bool {
	now := f.env.Now()
	if last, ran := f.tasks[task]; ran && now.Sub(last).Abs() < period {
		return false
	}
	f.tasks[task] = now
	return true
}
