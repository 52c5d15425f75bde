package sidecar

import (
	"context"
	"errors"
	"log/slog"
	"sync"

	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/control"
	"github.com/baler/baler/internal/feed"
	"github.com/baler/baler/internal/panics"
)

// A runner runs one feed and serves its socket.
type runner struct {
	cancel context.CancelFunc
	done   sync.WaitGroup

	// mu guards what follows, which changes if the state is deleted, or is not the table's.
	mu     sync.Mutex
	feed   *feed.Feed
	server *control.Server
}

// serve opens a feed's socket. If it cannot, it closes the feed.
func serve(f *feed.Feed) (*control.Server, error) {
	server, err := control.Serve(f, true)
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return server, nil
}

func (r *runner) current() *feed.Feed {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.feed
}

func (r *runner) reconfigureSoon(cfg *config.Feed) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.feed.ReconfigureSoon(cfg)
}

func (r *runner) start(log *slog.Logger) {
	var ctx context.Context
	ctx, r.cancel = context.WithCancel(context.Background())
	r.done.Go(func() {
		for ctx.Err() == nil {
			err := panics.Catch(func() error {
				r.current().Run(ctx)
				return r.changeState(ctx)
			})
			if err != nil {
				log.Error("open the table's state", "cause", err)
			}
		}
	})
}

// changeState replaces the feed by its successor, unless the runner is being stopped.
func (r *runner) changeState(ctx context.Context) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if ctx.Err() != nil {
		return nil
	}
	next, err := r.feed.Successor()
	if err != nil {
		return err
	}
	r.server.Close() // it removes its socket, and the next one may have the same path
	server, err := serve(next)
	if err != nil {
		return err
	}
	old := r.feed
	r.feed, r.server = next, server
	return old.Close()
}

func stop(runners []*runner) (err error) {
	for _, r := range runners {
		r.cancel()
	}
	for _, r := range runners {
		f := r.current() // neither it nor the server changes after the cancel
		r.server.Close()
		r.done.Wait()
		err = errors.Join(err, panics.Catch(f.Close))
	}
	return err
}
