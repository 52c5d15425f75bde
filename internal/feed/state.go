package feed

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/zeebo/xxh3"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/writer"
)

const (
	lockFile = "lock"
	// lockWait outlasts a `baler status`, which holds the state for a moment.
	lockWait = 300 * time.Millisecond
)

// StateDir returns a feed's folder in the state directory. Each table has its own.
func StateDir(root string, cfg *config.Feed) string {
	name := []rune(schema.ColumnName(path.Base(cfg.Table)))
	return filepath.Join(root, fmt.Sprintf("%s-%012x", string(name[:min(len(name), 24)]), xxh3.HashString(cfg.Table)>>16))
}

// A HeldError says that another process has the feed's state.
type HeldError struct{ Holder writer.Holder }

func (e *HeldError) Error() string {
	h := e.Holder
	return fmt.Sprintf("the state %s is held by baler on %s (pid %d, since %s)", h.State, h.Host, h.PID, h.Since.Format(time.DateTime))
}

// state is the hold on a feed's folder, which the kernel ends if the process dies.
type state struct {
	dir    string
	fs     storage.FS
	lock   *flock.Flock
	holder writer.Holder
}

func holdState(dir string, env Env) (*state, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	host, _ := os.Hostname()
	s := &state{dir: dir, lock: flock.New(filepath.Join(dir, lockFile))}
	s.holder = writer.Holder{Host: host, PID: os.Getpid(), State: dir, Since: env.Now()}

	ctx, cancel := context.WithTimeout(context.Background(), lockWait)
	defer cancel()
	_, err := s.lock.TryLockContext(ctx, lockWait/10)
	if errors.Is(err, context.DeadlineExceeded) {
		held := &HeldError{Holder: writer.Holder{State: dir}}
		text, _ := os.ReadFile(s.lock.Path())
		_ = json.Unmarshal(text, &held.Holder)
		return nil, held
	}
	if err != nil {
		return nil, err
	}
	text, _ := json.Marshal(s.holder)
	_ = os.WriteFile(s.lock.Path(), text, 0o600) // only for the message above: a full disk must not stop a flush
	if s.fs, err = env.Open(dir, storage.Options{}); err != nil {
		return nil, errors.Join(err, s.release())
	}
	return s, nil
}

func (s *state) release() error { return s.lock.Close() }

// claim takes a holder for dead if it had this very state, or one on this host that is now free.
func (f *Feed) claim() writer.Claim {
	self := f.state.holder
	self.StateID = f.buffer.ID()
	return writer.Claim{Holder: self, Now: f.env.Now, Dead: func(other writer.Holder) bool {
		if other.State == self.State {
			return other.Host == self.Host || other.StateID == self.StateID
		}
		if other.Host != self.Host {
			return false
		}
		lock := flock.New(filepath.Join(other.State, lockFile), flock.SetFlag(os.O_RDONLY))
		defer lock.Close()
		free, err := lock.TryRLock()
		return free || errors.Is(err, os.ErrNotExist)
	}}
}

func (f *Feed) openBuffer() error {
	options := buffer.Options{FS: f.state.fs, Now: f.env.Now, Intercept: f.env.Intercept}
	b, err := buffer.Open(options)
	if errors.Is(err, buffer.ErrDamaged) {
		if err = f.setStateAside(err); err == nil {
			b, err = buffer.Open(options)
		}
	}
	if err != nil {
		return fmt.Errorf("open the state %s: %w", f.state.dir, err)
	}
	f.change(func() { f.buffer = b })
	return nil
}

func (f *Feed) closeBuffer() (err error) {
	f.change(func() {
		if f.buffer != nil {
			err, f.buffer = f.buffer.Close(), nil
		}
	})
	return err
}

func (f *Feed) setStateAside(cause error) error {
	f.log.Warn("rebuilding the state from the table and the drops; buffered rows come back only if their drops exist",
		"cause", cause, "old_state", filepath.Join(f.state.dir, "damaged"))
	if f.landing != nil {
		f.landing.Rescan()
	}
	return buffer.SetAside(f.state.fs)
}

// Dir is the feed's folder in the state directory.
func (f *Feed) Dir() string { return f.state.dir }

// Holder describes this process as the holder of the state.
func (f *Feed) Holder() writer.Holder { return f.state.holder }
