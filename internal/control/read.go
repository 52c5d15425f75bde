package control

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/internal/backfill"
	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/feed"
	"github.com/baler/baler/internal/report"
	"github.com/baler/baler/internal/stage"
	"github.com/baler/baler/internal/state"
)

// A read is repeated this often, and after this pause, while the state's holder starts, stops or
// opens the state again.
const (
	readTries = 50
	readPause = 40 * time.Millisecond
)

// read has the state's holder answer a request that changes nothing. If nobody listens at the
// socket, alone answers it from the state's files. Neither takes the state.
func read(ctx context.Context, dir string, r Request, alone func() (Result, error)) (result Result, err error) {
	for range readTries {
		var again bool
		if conn, dialErr := dial(dir); dialErr == nil {
			result, err = ask(ctx, conn, r, nil)
			again = errors.Is(err, errHolderStopped) || result.Overview != nil && result.Overview.State == nil && err == nil ||
				err != nil && err.Error() == report.ErrReopening.Error()
		} else {
			result, err = alone()
			again = errors.Is(err, buffer.ErrChanging)
		}
		if !again {
			break
		}
		select {
		case <-ctx.Done():
			return Result{}, ctx.Err()
		case <-time.After(readPause):
		}
	}
	return result, AdviseRepair(dir, err)
}

// AdviseRepair adds to an error that matches buffer.ErrDamaged the command that repairs the state.
func AdviseRepair(dir string, err error) error {
	if !errors.Is(err, buffer.ErrDamaged) {
		return err
	}
	return fmt.Errorf("read %s: %w; nothing was changed. `baler replay` repairs it from the spool files, the table and the drops", dir, err)
}

// overview answers both Status and Overview.
func overview(ctx context.Context, dir string, cfg *config.Feed, env stage.Env) (Result, error) {
	result, err := read(ctx, dir, Request{Op: Overview}, func() (result Result, err error) {
		result.Overview, err = report.ReadOverview(dir, cfg, env)
		return result, err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return Result{}, noState(dir, cfg)
	}
	if o := result.Overview; o != nil {
		result.Status = &o.Status
		for _, other := range o.Stranded {
			env.Log.Warn(state.StrandedAdvice, "feed", cfg.Name, "other_state", other)
		}
	}
	return result, err
}

// rehearse makes a dry run on a temporary copy of the state, which it neither takes nor repairs.
func rehearse(ctx context.Context, dir string, cfg *config.Feed, env stage.Env, r Request, show func(backfill.Progress)) (Result, error) {
	root, err := os.MkdirTemp("", "baler")
	if err != nil {
		return Result{}, err
	}
	defer os.RemoveAll(root)
	if err := state.Copy(dir, root, cfg, env); err != nil {
		return Result{}, AdviseRepair(dir, err)
	}
	f, err := feed.Open(cfg, root, env)
	if err != nil {
		return Result{}, err
	}
	return executeAndClose(ctx, f, r, show)
}
