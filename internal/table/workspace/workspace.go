// Package workspace is the part of a table's hidden folder that every format has: the lock, the room for
// staged files, and the definition.
package workspace

import (
	"cmp"
	"context"
	"io"
	"path"
	"slices"

	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/swap"
	"github.com/baler/baler/internal/table"
)

// A Workspace is the hidden folder of a table whose lock is held. Its exported methods, but for
// PutDefinition and SwapArea, are those of a table.Format.
type Workspace struct {
	lock *lock
	// litter are the staged files that are still to be removed.
	litter []string
}

// Take takes the table's lock, or returns a *table.LockedError.
func Take(ctx context.Context, fsys storage.FS, claim table.Claim) (*Workspace, error) {
	held, err := acquire(ctx, fsys, claim)
	if err != nil {
		return nil, err
	}
	return &Workspace{lock: held}, nil
}

func (w *Workspace) in(ctx context.Context) storage.FS { return storage.In(ctx, w.lock.fs) }

func (w *Workspace) Renew(ctx context.Context) error {
	err := w.lock.Renew(ctx)
	if err == nil {
		w.removeLitter(w.in(ctx))
	}
	return err
}

func (w *Workspace) Close() error { return w.lock.release() }

func (w *Workspace) Stage(ctx context.Context) table.Staged {
	return table.Staged{FS: w.in(ctx), Path: w.lock.stage()}
}

// Discard leaves what it fails to remove to Renew.
func (w *Workspace) Discard(staged table.Staged) {
	w.litter = append(w.litter, staged.Path)
	w.removeLitter(staged.FS)
}

func (w *Workspace) removeLitter(fsys storage.FS) {
	w.litter = slices.DeleteFunc(w.litter, func(name string) bool { return fsys.RemoveAll(name) == nil })
}

func (w *Workspace) Put(ctx context.Context, name string, write func(io.Writer) error) error {
	draft := w.Stage(ctx)
	// A draft can be made only under the lock, so a baler that has lost the table makes no folder there.
	err := storage.Replace(draft.FS, draft.Path, name, func(out io.Writer) error { return cmp.Or(draft.FS.MkdirAll(path.Dir(name)), write(out)) })
	if err != nil {
		w.Discard(draft)
	}
	return err
}

// SwapArea is in the lock's folder, so a takeover stops the holder's swap, and finishes it.
func (w *Workspace) SwapArea() swap.Area { return w.lock.swapArea(w.lock.dir) }
