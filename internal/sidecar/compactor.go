package sidecar

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baler/baler/internal/compact"
	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/panics"
	"github.com/baler/baler/internal/stage"
)

// A compactor looks every minute for tables of the compact list that are due.
type compactor struct {
	tables atomic.Pointer[[]*config.Compaction]
	cancel context.CancelFunc
	done   sync.WaitGroup
}

func startCompactor(cfg *config.Config, env stage.Env) *compactor {
	ctx, cancel := context.WithCancel(context.Background())
	c := &compactor{cancel: cancel}
	c.tables.Store(&cfg.Compact)
	c.done.Go(func() {
		for ctx.Err() == nil {
			err := panics.Catch(func() error { return compact.Daily(ctx, env, cfg.State, *c.tables.Load()) })
			if err != nil {
				env.Log.Error("keep the history of compactions", "cause", err)
			}
			select {
			case <-ctx.Done():
			case <-time.After(time.Minute):
			}
		}
	})
	return c
}

// stop does not wait, so that the feeds can stop meanwhile.
func (c *compactor) stop() (wait func()) {
	c.cancel()
	return c.done.Wait
}
