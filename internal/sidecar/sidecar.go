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
	"github.com/baler/baler/internal/feed"
	"github.com/baler/baler/internal/panics"
	"github.com/baler/baler/internal/stage"
	"github.com/baler/baler/internal/state"
)

// A Sidecar is some running feeds. Feeds may be called from any goroutine.
type Sidecar struct {
	env       stage.Env
	state     string
	listen    string
	compactor *compactor

	mu      sync.Mutex
	running []*runner
}

// Start takes every feed's state and starts the feeds. It fails if a state is held, or if the
// tables refuse every feed. Any other trouble is a feed's own, and it keeps trying.
func Start(ctx context.Context, cfg *config.Config, env stage.Env) (*Sidecar, error) {
	s := &Sidecar{env: env, state: cfg.State, listen: cfg.Listen}
	opened, err := s.open(cfg, nil)
	if err != nil {
		return nil, err
	}
	refusals := make([]error, len(opened))
	var attaching sync.WaitGroup
	for i, r := range opened {
		attaching.Go(func() {
			err := panics.Catch(func() error { return r.feed.Attach(ctx) })
			if stage.Refusal(err) {
				refusals[i] = err
			} else if panics.In(err) {
				env.Log.Error("take the table", "feed", r.feed.Config().Name, "cause", err)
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

// open opens all the feeds but those that are kept, or none of them.
func (s *Sidecar) open(cfg *config.Config, kept map[*runner]*config.Feed) (opened []*runner, err error) {
	running := slices.Collect(maps.Values(kept))
	for _, name := range cfg.Names() {
		if slices.Contains(running, cfg.Feeds[name]) {
			continue
		}
		r := &runner{cancel: func() {}}
		if r.feed, err = feed.Open(cfg.Feeds[name], s.state, s.env); err == nil {
			r.server, err = serve(r.feed)
		}
		if err != nil {
			return nil, errors.Join(err, stop(opened))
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
		r.start(s.env.Log.With("feed", cfg.Name))
		s.running = append(s.running, r)
	}
}

// Stop ends every feed. What they have buffered stays buffered.
func (s *Sidecar) Stop() error {
	defer s.compactor.stop()()
	return stop(s.removeAllBut(nil))
}

func (s *Sidecar) removeAllBut(kept map[*runner]*config.Feed) (removed []*runner) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.running {
		if kept[r] == nil {
			removed = append(removed, r)
		}
	}
	s.running = slices.Collect(maps.Keys(kept))
	return removed
}

// runnerOf returns the runner of a feed's table, however its location is spelled, or nil.
func (s *Sidecar) runnerOf(f *config.Feed) *runner {
	at := slices.IndexFunc(s.running, func(r *runner) bool { return r.current().Config().Table == f.Table })
	if at < 0 {
		dir := state.Dir(s.state, f, s.env)
		at = slices.IndexFunc(s.running, func(r *runner) bool { return r.current().Dir() == dir })
	}
	if at < 0 {
		return nil
	}
	return s.running[at]
}

// Feeds returns the running feeds, in order of name.
func (s *Sidecar) Feeds() (feeds []*feed.Feed) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.running {
		feeds = append(feeds, r.current())
	}
	slices.SortFunc(feeds, func(a, b *feed.Feed) int { return strings.Compare(a.Config().Name, b.Config().Name) })
	return feeds
}

// Reload adds, changes and removes feeds, or changes nothing if any of the configuration is wrong.
// A feed takes its new settings when it has finished what it is doing.
func (s *Sidecar) Reload(cfg *config.Config) error {
	return panics.Catch(func() error { return s.reload(cfg) })
}

func (s *Sidecar) reload(cfg *config.Config) error {
	if cfg.State != s.state {
		return fmt.Errorf("state: moving from %s to %s takes a restart", s.state, cfg.State)
	}
	if cfg.Listen != s.listen {
		return fmt.Errorf("listen: moving from %q to %q takes a restart", s.listen, cfg.Listen)
	}
	kept := map[*runner]*config.Feed{}
	for _, f := range cfg.Feeds {
		if r := s.runnerOf(f); r != nil {
			if err := r.current().Accepts(f); err != nil {
				return err
			}
			kept[r] = f
		}
	}
	opened, err := s.open(cfg, kept)
	if err != nil {
		return err
	}
	for r, f := range kept {
		r.reconfigureSoon(f)
	}
	if err := stop(s.removeAllBut(kept)); err != nil {
		s.env.Log.Error("stop a feed", "cause", err)
	}
	s.start(opened)
	s.compactor.tables.Store(&cfg.Compact)
	return nil
}
