// Package lease shows other processes that the holder of a lock is alive. A lease only saves wasted
// work. What makes a lock safe is that a new holder renames away the folder in which the old one works.
package lease

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"syscall"
	"time"

	"github.com/baler/baler/internal/panics"
	"github.com/baler/baler/internal/storage"
)

// Term is how long a holder may be silent before another takes over.
const Term = time.Minute

// A Lease is a file whose time its holder keeps fresh.
type Lease struct {
	fs   storage.FS
	name string
	now  func() time.Time
	lost error
	stop chan struct{}
}

// Take writes the file, and renews it in the background until Stop. Renew returns lost once the file is gone.
func Take(ctx context.Context, fsys storage.FS, name string, write func(io.Writer) error, now func() time.Time, lost error) (*Lease, error) {
	l := &Lease{fsys, name, now, lost, make(chan struct{})}
	if err := storage.WriteFile(storage.In(ctx, fsys), name, write); err != nil {
		return nil, err
	}
	if err := l.Renew(ctx); err != nil {
		return nil, err
	}
	go func() {
		for ticks := time.Tick(Term / 3); ; {
			select {
			case <-ticks:
				_ = panics.Catch(func() error { return l.Renew(context.Background()) }) // the holder learns of trouble from its own next call
			case <-l.stop:
				return
			}
		}
	}()
	return l, nil
}

// Renew extends the lease, and so shows that it is still held.
func (l *Lease) Renew(ctx context.Context) error {
	err := storage.In(ctx, l.fs).Touch(l.name, l.now())
	if errors.Is(err, fs.ErrNotExist) {
		return l.lost
	}
	return err
}

// Stop ends the renewals. It leaves the file to the caller.
func (l *Lease) Stop() { close(l.stop) }

// Lapsed reports whether the holder of a lease's file has been silent for too long.
func Lapsed(file storage.Entry, now time.Time) bool { return now.Sub(file.ModTime).Abs() > Term }

// ProcessIsGone reports whether this host has no process of an id, whose lease therefore need not run out.
func ProcessIsGone(pid int) bool { return errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) }
