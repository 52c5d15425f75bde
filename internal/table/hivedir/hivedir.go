// Package hivedir keeps a table as Hive does: Parquet files in dt= and hour= folders, changed by renames.
package hivedir

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path"
	"slices"

	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/table"
)

// A Location is the folder of a table. It is a table.Location.
type Location struct {
	FS storage.FS
	// Metastore is nil if the table is in none.
	Metastore Metastore
}

// A Metastore is told of a table's partitions.
type Metastore interface {
	// Mismatch returns an error only if its table surely differs from a definition.
	Mismatch(ctx context.Context, def *schema.Table) error
	Register(ctx context.Context, def *schema.Table, partitions []schema.Hour) error
}

func (l Location) String() string { return l.FS.String() }

func (l Location) Records(ctx context.Context) storage.FS { return storage.In(ctx, l.FS) }

func (l Location) Check(ctx context.Context, def *schema.Table) error {
	if l.Metastore == nil {
		return nil
	}
	return l.Metastore.Mismatch(ctx, def)
}

func (l Location) View(def *schema.Table) table.View {
	return &folders{l, def, func(context.Context) error {
		return fmt.Errorf("a file of %s has to be moved first, which an ordinary replay does", l)
	}}
}

func (l Location) Lock(ctx context.Context, claim table.Claim) (table.Format, error) {
	t, err := Open(ctx, l, claim)
	if err != nil {
		return nil, err
	}
	return t, nil
}

// A Table is a table.Format.
type Table struct {
	folders
	lock *lock
	// litter are the staged files that are still to be removed.
	litter []string
}

// Open takes the table's lock and returns the table, ready for changes.
func Open(ctx context.Context, l Location, claim table.Claim) (*Table, error) {
	held, err := acquire(ctx, l.FS, claim)
	if err != nil {
		return nil, err
	}
	return &Table{folders: folders{Location: l, mayChange: held.Renew}, lock: held}, nil
}

func (t *Table) Renew(ctx context.Context) error {
	err := t.lock.Renew(ctx)
	if err == nil {
		t.removeLitter(t.Records(ctx))
	}
	return err
}

func (t *Table) Close() error { return t.lock.release() }

func (t *Table) Stage(ctx context.Context) table.Staged {
	return table.Staged{FS: t.Records(ctx), Path: t.lock.stage()}
}

// Discard leaves what it fails to remove to Renew.
func (t *Table) Discard(staged table.Staged) {
	t.litter = append(t.litter, staged.Path)
	t.removeLitter(staged.FS)
}

func (t *Table) removeLitter(fsys storage.FS) {
	t.litter = slices.DeleteFunc(t.litter, func(name string) bool { return fsys.RemoveAll(name) == nil })
}

func (t *Table) Put(ctx context.Context, name string, write func(io.Writer) error) error {
	fsys, staged := t.Records(ctx), t.lock.stage()
	// A draft can be made only under the lock, so a baler that has lost the table makes no folder there.
	return storage.Replace(fsys, staged, name, func(w io.Writer) error { return cmp.Or(fsys.MkdirAll(path.Dir(name)), write(w)) })
}

// Seal writes _SUCCESS. It looks first, so as not to bring back a folder that a retention job has removed.
func (t *Table) Seal(ctx context.Context, p schema.Hour) error {
	entries, err := t.Records(ctx).List(t.path(p, ""))
	if err != nil || slices.ContainsFunc(entries, func(e storage.Entry) bool { return e.Name == "_SUCCESS" }) {
		return storage.UnlessMissing(err)
	}
	return storage.Replace(t.Records(ctx), t.lock.stage(), t.path(p, "_SUCCESS"), storage.Bytes())
}

func (t *Table) Announce(ctx context.Context, partitions []schema.Hour) error {
	if t.Metastore == nil {
		return nil
	}
	return t.Metastore.Register(ctx, t.def, partitions)
}
