// Package state finds a feed's folder in the state directory, holds it, and keeps its buffer open.
package state

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/panics"
	"github.com/baler/baler/internal/stage"
	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/table"
)

const (
	lockFile = "lock"
	// lockWait outlasts another baler's look at whether this state's holder is alive.
	lockWait = 300 * time.Millisecond
)

// A HeldError says that another process has the feed's state.
type HeldError struct{ Holder table.Holder }

func (e *HeldError) Error() string {
	h := e.Holder
	return fmt.Sprintf("the state %s is held by baler on %s (pid %d, since %s)", h.State, h.Host, h.PID, h.Since.Format(time.DateTime))
}

// A State is the hold on a feed's folder, which the kernel ends if the process dies.
type State struct {
	common *stage.Common
	dir    string
	fs     storage.FS
	lock   *flock.Flock
	holder table.Holder

	// mu is held to change what follows.
	mu sync.RWMutex
	// buffer is nil while it is being opened again, and if that has failed.
	buffer *buffer.Buffer
	// successor is the folder of the state to go on with, if this one is gone or is not the table's.
	successor string
}

// Hold takes a feed's state and opens its buffer, or returns a *HeldError.
func Hold(dir string, cfg *config.Feed, common *stage.Common) (*State, error) {
	b, err := readBinding(dir)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	host, _ := os.Hostname()
	s := &State{common: common, dir: dir, lock: flock.New(filepath.Join(dir, lockFile))}
	s.holder = table.Holder{Host: host, PID: os.Getpid(), State: dir, Since: common.Now()}

	ctx, cancel := context.WithTimeout(context.Background(), lockWait)
	defer cancel()
	locked, err := s.lock.TryLockContext(ctx, lockWait/10)
	if errors.Is(err, context.DeadlineExceeded) {
		locked, err = s.lock.TryLock() // on a stalled machine, the time can run out before the first try
	}
	if err != nil {
		return nil, err
	}
	if !locked {
		return nil, &HeldError{Holder: lastHolder(dir)}
	}
	text, _ := json.Marshal(s.holder)
	_ = os.WriteFile(s.lock.Path(), text, 0o600) // only for lastHolder: a full disk must not stop a flush
	_ = os.RemoveAll(s.Scratch())                // only to free the disk after a crash
	if s.fs, err = common.Open(dir, storage.Options{}); err == nil {
		err = panics.Catch(s.OpenBuffer)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	if def := s.buffer.Table(); b.Location == "" && def != nil && namedAfter(dir, cfg.Table) {
		// An earlier release made this state. If this fails, the binding is written when the table is reached.
		_ = binding{TableID: def.ID}.save(dir, cfg.Table)
	}
	return s, nil
}

// Close lets go of the state. Buffered rows stay buffered.
func (s *State) Close() error { return errors.Join(s.CloseBuffer(), s.lock.Close()) }

// Dir is the feed's folder in the state directory.
func (s *State) Dir() string { return s.dir }

// Scratch is a folder for the work of one job.
func (s *State) Scratch() string { return filepath.Join(s.dir, "scratch") }

// Holder describes this process as the holder of the state.
func (s *State) Holder() table.Holder { return s.holder }

// Buffer returns nil if it is closed. The caller must keep others from closing it while it is in use.
func (s *State) Buffer() (b *buffer.Buffer) {
	s.Read(func(open *buffer.Buffer) { b = open })
	return b
}

// Read keeps the buffer, which may be nil, from being closed while read runs. Any goroutine may call it.
func (s *State) Read(read func(*buffer.Buffer)) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	read(s.buffer)
}

// Successor returns the folder of the state to go on with, or nothing as long as this one serves.
func (s *State) Successor() (dir string) {
	s.Read(func(*buffer.Buffer) { dir = s.successor })
	return dir
}

func (s *State) change(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

// lastHolder returns who has a state or had it last. If that is not known, it names only the folder.
func lastHolder(dir string) table.Holder {
	holder := table.Holder{State: dir}
	text, _ := os.ReadFile(filepath.Join(dir, lockFile))
	_ = json.Unmarshal(text, &holder)
	return holder
}

// RequireHold returns an error once the lock's file is no longer the one in the folder. Another
// process can then take the folder, so only a successor with a lock of its own may open it again.
func (s *State) RequireHold() error {
	held, err := s.lock.Stat()
	if err != nil {
		return err
	}
	found, err := os.Stat(s.lock.Path())
	if errors.Is(err, os.ErrNotExist) || err == nil && !os.SameFile(held, found) {
		s.change(func() { s.successor = s.dir })
		return fmt.Errorf("the state %s was deleted or replaced while in use; a sidecar rebuilds it, and so does `baler replay`", s.dir)
	}
	return err
}

// Claim takes a holder for dead if it had this very state, under any path, or one on this host that is now free.
func (s *State) Claim() table.Claim {
	self := s.holder
	self.StateID = s.Buffer().ID()
	return table.Claim{Holder: self, Now: s.common.Now, Dead: func(other table.Holder) bool {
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
