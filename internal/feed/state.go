package feed

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/internal/panics"
	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/writer"
)

const (
	lockFile = "lock"
	// lockWait outlasts another baler's look at whether this state's holder is alive.
	lockWait = 300 * time.Millisecond
)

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
	// successor is the folder of the state to go on with, if this one is gone or is not the table's.
	successor string
}

func holdState(dir string, env Env) (*state, error) {
	if _, err := readBinding(dir); err != nil {
		return nil, err
	}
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
		return nil, &HeldError{Holder: lastHolder(dir)}
	}
	if err != nil {
		return nil, err
	}
	text, _ := json.Marshal(s.holder)
	_ = os.WriteFile(s.lock.Path(), text, 0o600) // only for lastHolder: a full disk must not stop a flush
	if s.fs, err = env.Open(dir, storage.Options{}); err != nil {
		return nil, errors.Join(err, s.release())
	}
	return s, nil
}

// lastHolder returns who has a state or had it last. If that is not known, it names only the folder.
func lastHolder(dir string) writer.Holder {
	holder := writer.Holder{State: dir}
	text, _ := os.ReadFile(filepath.Join(dir, lockFile))
	_ = json.Unmarshal(text, &holder)
	return holder
}

func (s *state) release() error { return s.lock.Close() }

// requireHold returns an error once the lock's file is no longer the one in the folder. Another
// process can then take the folder, so only a successor with a lock of its own may open it again.
func (s *state) requireHold() error {
	held, err := s.lock.Stat()
	if err != nil {
		return err
	}
	found, err := os.Stat(s.lock.Path())
	if errors.Is(err, os.ErrNotExist) || err == nil && !os.SameFile(held, found) {
		s.successor = s.dir
		return fmt.Errorf("the state %s was deleted or replaced while in use; a sidecar rebuilds it, and so does `baler replay`", s.dir)
	}
	return err
}

// claim takes a holder for dead if it had this very state, under any path, or one on this host that is now free.
func (f *Feed) claim() writer.Claim {
	self := f.state.holder
	self.StateID = f.buffer.ID()
	return writer.Claim{Holder: self, Now: f.env.Now, Dead: func(other writer.Holder) bool {
		if other.Host != self.Host {
			return other.StateID == self.StateID
		}
		if SameFolder(other.State, self.State) {
			return true
		}
		lock := flock.New(filepath.Join(other.State, lockFile), flock.SetFlag(os.O_RDONLY))
		defer lock.Close()
		free, err := lock.TryRLock()
		return free || errors.Is(err, os.ErrNotExist)
	}}
}

// letGo drops all that is known of the table and closes the buffer, so that the next attempt starts afresh.
func (f *Feed) letGo(failure error) {
	f.detach()
	_ = f.closeBuffer()
	if panics.In(failure) { // it may have left a scan half done
		f.landing.Rescan()
	}
}

func (f *Feed) bufferOptions() buffer.Options {
	return buffer.Options{FS: f.state.fs, Now: f.env.Now, Intercept: f.env.Intercept}
}

func (f *Feed) openBuffer() error {
	if err := f.state.requireHold(); err != nil {
		return err
	}
	b, err := buffer.Open(f.bufferOptions())
	if errors.Is(err, buffer.ErrDamaged) {
		return f.repairState(err)
	}
	return f.useBuffer(b, err)
}

// useBuffer takes the result of opening the buffer.
func (f *Feed) useBuffer(b *buffer.Buffer, err error) error {
	if err != nil {
		return fmt.Errorf("open the state %s: %w", f.state.dir, err)
	}
	f.change(func() { f.buffer = b })
	f.tellOfRepairs()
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

// Dir is the feed's folder in the state directory.
func (f *Feed) Dir() string { return f.state.dir }

// Holder describes this process as the holder of the state.
func (f *Feed) Holder() writer.Holder { return f.state.holder }
