package writer

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/baler/baler/internal/panics"
	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/swap"
)

const (
	// Locks has a folder for whoever writes the table.
	Locks      = Private + "/writers"
	holderFile = "holder.json"
	fenced     = "fenced-"
	// lease is how long a holder may be silent before another takes over.
	lease = time.Minute
)

// ErrLockLost means that another baler took the table over, or that the table was deleted.
var ErrLockLost = errors.New("the table's lock is lost")

// A Holder says which baler writes a table.
type Holder struct {
	Host    string    `json:"host"`
	PID     int       `json:"pid"`
	State   string    `json:"state"`
	StateID string    `json:"state_id"`
	Since   time.Time `json:"since"`
}

// A Claim is what Open needs to take the lock.
type Claim struct {
	Holder Holder
	Now    func() time.Time
	// Dead reports whether another holder is known to be gone, so that its lease need not run out.
	Dead func(Holder) bool
}

// A LockedError says that another baler writes the table.
type LockedError struct {
	Table  string
	Holder Holder
}

func (e *LockedError) Error() string {
	return fmt.Sprintf("%s is being written by baler on %s (pid %d, state %s); if that one is dead, its lock lapses within %s",
		e.Table, e.Holder.Host, e.Holder.PID, e.Holder.State, lease)
}

// A lock is a folder that only its holder makes, once. All that the holder publishes is renamed out
// of it, so renaming the folder away fences the holder: a wrong guess about who is alive costs
// work, never an event.
type lock struct {
	fs   storage.FS
	dir  string
	now  func() time.Time
	stop chan struct{}
}

// acquire shows itself before it looks for others, so of two rivals at least one sees the other.
func acquire(fsys storage.FS, claim Claim) (*lock, error) {
	l := &lock{fs: fsys, dir: path.Join(Locks, rand.Text()), now: claim.Now, stop: make(chan struct{})}
	err := l.announce(claim.Holder)
	if err == nil {
		err = l.fenceOthers(claim)
	}
	if err != nil {
		return nil, errors.Join(err, l.release())
	}
	go l.keepAlive()
	return l, nil
}

func (l *lock) announce(holder Holder) error {
	if err := l.fs.MkdirAll(l.dir); err != nil {
		return err
	}
	// The table's own folder may be new.
	if err := l.fs.SyncDir(".."); err != nil && !errors.Is(err, fs.ErrPermission) {
		return err
	}
	err := storage.WriteFile(l.fs, path.Join(l.dir, holderFile), func(w io.Writer) error {
		return json.NewEncoder(w).Encode(holder)
	})
	if err != nil {
		return err
	}
	return l.renew()
}

func (l *lock) fenceOthers(claim Claim) error {
	others, err := l.fs.List(Locks)
	if err != nil {
		return err
	}
	others = slices.DeleteFunc(others, func(other storage.Entry) bool { return other.Name == path.Base(l.dir) })
	// All are judged first, so that one who is refused has taken nothing away, not even its own earlier lock.
	for _, other := range others {
		if !strings.HasPrefix(other.Name, fenced) {
			if err := l.requireDead(path.Join(Locks, other.Name), claim); err != nil {
				return err
			}
		}
	}
	for _, other := range others {
		if err := l.takeAway(path.Join(Locks, other.Name)); err != nil {
			return err
		}
	}
	return nil
}

// takeAway fences whoever uses a folder, be that its holder or an earlier taker, and finishes any
// swap that was begun there.
func (l *lock) takeAway(dir string) error {
	away := path.Join(Locks, fenced+rand.Text())
	if err := l.fs.Rename(dir, away); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if _, err := l.swapArea(away).Finish(); err != nil {
		return err
	}
	return l.fs.RemoveAll(away)
}

func (l *lock) swapArea(dir string) swap.Area {
	return swap.Area{FS: l.fs, Dir: path.Join(dir, "swap")}
}

// requireDead takes a holder that never finished announcing itself for dead.
func (l *lock) requireDead(dir string, claim Claim) error {
	name := path.Join(dir, holderFile)
	entry, err := l.fs.Stat(name)
	var text []byte
	if err == nil {
		text, err = storage.ReadFile(l.fs, name)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, storage.ErrStillOpen) {
		return err
	}
	var holder Holder
	if json.Unmarshal(text, &holder) != nil || claim.Dead(holder) || l.now().Sub(entry.ModTime).Abs() > lease {
		return nil
	}
	return &LockedError{Table: l.fs.String(), Holder: holder}
}

func (l *lock) keepAlive() {
	ticker := time.NewTicker(lease / 3)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			_ = panics.Catch(l.renew) // the holder learns of trouble from its own next call
		case <-l.stop:
			return
		}
	}
}

func (l *lock) renew() error {
	err := l.fs.Touch(path.Join(l.dir, holderFile), l.now())
	if errors.Is(err, fs.ErrNotExist) {
		return ErrLockLost
	}
	return err
}

// stage returns an unused name in the lock's folder.
func (l *lock) stage() string { return path.Join(l.dir, rand.Text()+".staged") }

// release leaves a swap that may be unfinished to the next holder.
func (l *lock) release() error {
	close(l.stop)
	if pending, err := l.swapArea(l.dir).Pending(); err != nil || len(pending) > 0 {
		return errors.Join(err, l.fs.RemoveAll(path.Join(l.dir, holderFile)))
	}
	return l.fs.RemoveAll(l.dir)
}
