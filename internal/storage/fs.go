package storage

import (
	"context"
	"errors"
	"time"

	"golang.org/x/time/rate"
)

// An FS makes the calls of a Store or a Tree in one context, which In chooses. On a Store that is no
// Tree, the calls that it lacks fail with errors.ErrUnsupported. MkdirAll and SyncDir have nothing to do
// in a Bucket, and succeed.
type FS interface {
	List(dir string) ([]Entry, error)
	Stat(name string) (Entry, error)
	Open(name string) (Reader, error)
	Create(name string) (Writer, error)
	RemoveAll(name string) error
	MkdirAll(dir string) error
	Rename(from, to string) error
	RenameNew(from, to string) error
	Exchange(a, b string) error
	RemoveEmpty(dir string) error
	SyncDir(dir string) error
	Touch(name string, at time.Time) error
	Link(from, to string) error
	CopyAccess(from, to string) error
	Fixtures(dir string) ([]string, error)
	String() string
	Close() error
}

// Bind returns the FS of a store, in a context that never ends. observe may be nil.
func Bind(store Store, observe Observer) FS { return bound{store, context.Background(), observe} }

// In returns an FS that Bind has made, in another context. Any other FS is returned as it is.
func In(ctx context.Context, fsys FS) FS {
	if b, is := fsys.(bound); is {
		return bound{b.Store, ctx, b.observe}
	}
	return fsys
}

type throttleKey struct{}

// Throttle returns a context in which each call waits for the limiter, so that a backfill leaves
// the NameNode to others. Reads and writes of content do not wait. A nil limiter lifts the throttle.
func Throttle(ctx context.Context, limiter *rate.Limiter) context.Context {
	return context.WithValue(ctx, throttleKey{}, limiter)
}

type bound struct {
	Store
	ctx     context.Context
	observe Observer
}

func (b bound) call(op string, call func() error) error {
	if limiter, _ := b.ctx.Value(throttleKey{}).(*rate.Limiter); limiter != nil && op != "sync" { // a sync never reaches a NameNode
		if err := limiter.Wait(b.ctx); err != nil {
			return err
		}
	}
	err := call()
	if b.observe != nil && !errors.Is(err, errors.ErrUnsupported) && b.ctx.Err() == nil { // neither is a fault of the store
		b.observe(op, err)
	}
	return err
}

func (b bound) onTree(op string, call func(Tree) error) error {
	tree, is := b.Store.(Tree)
	if !is {
		return errors.ErrUnsupported
	}
	return b.call(op, func() error { return call(tree) })
}

func (b bound) List(dir string) (entries []Entry, err error) {
	err = b.call("list", func() error { entries, err = b.Store.List(b.ctx, dir); return err })
	return entries, err
}

func (b bound) Stat(name string) (entry Entry, err error) {
	err = b.call("stat", func() error { entry, err = b.Store.Stat(b.ctx, name); return err })
	return entry, err
}

func (b bound) Open(name string) (r Reader, err error) {
	err = b.call("open", func() error { r, err = b.Store.Open(b.ctx, name); return err })
	return r, err
}

func (b bound) Create(name string) (w Writer, err error) {
	if err = b.call("create", func() error { w, err = b.Store.Create(b.ctx, name); return err }); err != nil {
		return nil, err
	}
	return boundWriter{w, b}, nil
}

func (b bound) RemoveAll(name string) error {
	return b.call("remove", func() error { return b.Store.RemoveAll(b.ctx, name) })
}

func (b bound) MkdirAll(dir string) error {
	if IsBucket(b) {
		return nil
	}
	return b.onTree("mkdir", func(t Tree) error { return t.MkdirAll(b.ctx, dir) })
}

func (b bound) Rename(from, to string) error {
	return b.onTree("rename", func(t Tree) error { return t.Rename(b.ctx, from, to) })
}

func (b bound) RenameNew(from, to string) error {
	return b.onTree("rename", func(t Tree) error { return t.RenameNew(b.ctx, from, to) })
}

func (b bound) Exchange(first, second string) error {
	return b.onTree("rename", func(t Tree) error { return t.Exchange(b.ctx, first, second) })
}

func (b bound) RemoveEmpty(dir string) error {
	return b.onTree("remove", func(t Tree) error { return t.RemoveEmpty(b.ctx, dir) })
}

func (b bound) SyncDir(dir string) error {
	if IsBucket(b) {
		return nil
	}
	return b.onTree("sync", func(t Tree) error { return t.SyncDir(b.ctx, dir) })
}

func (b bound) Touch(name string, at time.Time) error {
	return b.onTree("touch", func(t Tree) error { return t.Touch(b.ctx, name, at) })
}

func (b bound) Link(from, to string) error {
	return b.onTree("create", func(t Tree) error { return t.Link(b.ctx, from, to) })
}

func (b bound) CopyAccess(from, to string) error {
	return b.onTree("touch", func(t Tree) error { return t.CopyAccess(b.ctx, from, to) })
}

func (b bound) Fixtures(dir string) (found []string, err error) {
	err = b.onTree("stat", func(t Tree) error { found, err = t.Fixtures(b.ctx, dir); return err })
	return found, err
}

type boundWriter struct {
	Writer
	fs bound
}

func (w boundWriter) Commit() error { return w.fs.call("commit", w.Writer.Commit) }

func (w boundWriter) Uncached() Writer { return boundWriter{Uncached(w.Writer), w.fs} }
