// Package sidecar runs any number of feeds in one process, each on its own.
package sidecar

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/control"
	"github.com/baler/baler/internal/feed"
)

// A Sidecar is some running feeds. Feeds may be called from any goroutine.
type Sidecar struct {
	env       feed.Env
	state     string
	listen    string
	compactor *compactor

	mu sync.Mutex
	// running is by table, which is what a state belongs to.
	running map[string]*runner
}

type runner struct {
	feed   *feed.Feed
	server *control.Server
	cancel context.CancelFunc
	done   sync.WaitGroup
}

// Start takes every feed's state and starts the feeds. It fails if a state is held, or if the
// tables refuse every feed. Any other trouble is a feed's own, and it keeps trying.
func Start(ctx context.Context, cfg *config.Config, env feed.Env) (*Sidecar, error) {
	s := &Sidecar{env: env, state: cfg.State, listen: cfg.Listen, running: map[string]*runner{}}
	opened, err := s.open(cfg)
	if err != nil {
		return nil, err
	}
	refusals := make([]error, len(opened))
	var attaching sync.WaitGroup
	for i, r := range opened {
		attaching.Go(func() {
			if err := r.feed.Attach(ctx); feed.Refusal(err) {
				refusals[i] = err
			}
		})
	}
	attaching.Wait()
	if len(opened) > 0 && !slices.Contains(refusals, nil) {
		return nil, errors.Join(errors.Join(refusals...), stop(opened))
	}
	s.start(opened)
	s.compactor = startCompactor(cfg, env)
	return s, nil
}

// open opens all the feeds whose tables have none yet, or none of them.
func (s *Sidecar) open(cfg *config.Config) (opened []*runner, err error) {
	for _, name := range cfg.Names() {
		if s.running[cfg.Feeds[name].Table] != nil {
			continue
		}
		r := &runner{cancel: func() {}}
		if r.feed, err = feed.Open(cfg.Feeds[name], s.state, s.env); err != nil {
			return nil, errors.Join(err, stop(opened))
		}
		if r.server, err = control.Serve(r.feed, true); err != nil {
			return nil, errors.Join(err, r.feed.Close(), stop(opened))
		}
		opened = append(opened, r)
	}
	return opened, nil
}

func (s *Sidecar) start(runners []*runner) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range runners {
		cfg := r.feed.Config()
		s.env.Log.Info("watching", "feed", cfg.Name, "landing", cfg.Landing, "table", cfg.Table)
		var ctx context.Context
		ctx, r.cancel = context.WithCancel(context.Background())
		r.done.Go(func() { r.feed.Run(ctx) })
		s.running[cfg.Table] = r
	}
}

func stop(runners []*runner) (err error) {
	for _, r := range runners {
		r.cancel()
	}
	for _, r := range runners {
		r.server.Close()
		r.done.Wait()
		err = errors.Join(err, r.feed.Close())
	}
	return err
}

// Stop ends every feed. What they have buffered stays buffered.
func (s *Sidecar) Stop() error {
	defer s.compactor.stop()()
	return stop(s.remove(func(string) bool { return true }))
}

func (s *Sidecar) remove(goes func(table string) bool) (removed []*runner) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for table, r := range s.running {
		if goes(table) {
			removed = append(removed, r)
			delete(s.running, table)
		}
	}
	return removed
}

// Feeds returns the running feeds, in order of name.
func (s *Sidecar) Feeds() (feeds []*feed.Feed) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for r := range maps.Values(s.running) {
		feeds = append(feeds, r.feed)
	}
	slices.SortFunc(feeds, func(a, b *feed.Feed) int { return strings.Compare(a.Config().Name, b.Config().Name) })
	return feeds
}

// Reload adds, changes and removes feeds, or changes nothing if any of the configuration is wrong.
// A feed takes its new settings when it has finished what it is doing.
func (s *Sidecar) Reload(cfg *config.Config) error {
	if cfg.State != s.state {
		return fmt.Errorf("state: moving from %s to %s takes a restart", s.state, cfg.State)
	}
	if cfg.Listen != s.listen {
		return fmt.Errorf("listen: moving from %q to %q takes a restart", s.listen, cfg.Listen)
	}
	kept := map[string]*config.Feed{}
	for _, f := range cfg.Feeds {
		if r := s.running[f.Table]; r != nil {
			if err := r.feed.Accepts(f); err != nil {
				return err
			}
			kept[f.Table] = f
		}
	}
	opened, err := s.open(cfg)
	if err != nil {
		return err
	}
	for table, f := range kept {
		s.running[table].feed.ReconfigureSoon(f)
	}
	if err := stop(s.remove(func(table string) bool { return kept[table] == nil })); err != nil {
		s.env.Log.Error("stop a feed", "cause", err)
	}
	s.start(opened)
	s.compactor.tables.Store(&cfg.Compact)
	return nil
}
