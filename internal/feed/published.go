package feed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"log/slog"
	"path"
	"slices"
	"syscall"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/writer"
)

// errTableChanged ends work during which baler had to move a file, as it does a damaged one. The
// table must be compared again.
var errTableChanged = errors.New("a file of the table had to be moved")

// publishedFiles opens a table's files, and moves those that are damaged or out of place.
type publishedFiles struct {
	fs       storage.FS
	table    *writer.Table
	def      func() *schema.Table
	log      *slog.Logger
	setbacks func() *setbacks
}

// A listing is what a partition's folder holds.
type listing struct {
	exists bool
	// files are sound as far as is known, and fit the table. Some may bear another table's id.
	files         []schema.File
	ofOtherTables []string
	// strays were written for another partition, which has a file of their name.
	strays []stranger
	// foreign is as in buffer.Blockage.
	foreign string
	// moved are the partitions to which files were put back.
	moved []schema.Hour
}

// list opens only the files that are not as the state knows them.
func (t publishedFiles) list(p *buffer.Partition) (found listing, err error) {
	dir := t.def().Layout().Dir(p.Hour)
	entries, err := t.fs.List(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return found, nil
	}
	found.exists = true
	for _, entry := range entries {
		file := schema.File{Name: entry.Name, Size: entry.Size, Modified: entry.ModTime.UnixNano()}
		at := slices.IndexFunc(p.Files, func(known schema.File) bool { return known.Name == file.Name })
		if at >= 0 {
			file.Rows = p.Files[at].Rows
		}
		renamed, home := false, p.Hour
		switch {
		case storage.Hidden(entry.Name):
			continue
		case entry.Dir || entry.Special:
			err = fmt.Errorf("%s/%s/%s %w: move it away", t.fs, dir, entry.Name, writer.ErrForeign)
		case at < 0 || file != p.Files[at]:
			err = t.use(p.Hour, file.Name, func(opened *writer.File) (err error) {
				if opened.Definition().ID != t.def().ID {
					found.ofOtherTables = append(found.ofOtherTables, file.Name)
				}
				if home, renamed, err = t.putInPlace(opened, p.Hour, &found); renamed || err != nil {
					return err
				}
				if file.Rows = opened.Rows(); at < 0 {
					return nil
				}
				return audit(opened)
			})
		}
		switch {
		case renamed && err == nil || errors.Is(err, fs.ErrNotExist) && t.hasLeft(dir, entry.Name):
			again, err := t.list(p)
			again.moved = append(again.moved, found.moved...)
			return again, err
		case err == nil && home != p.Hour:
			found.strays = append(found.strays, stranger{file, home})
		case err == nil:
			found.files = append(found.files, file)
		case errors.Is(err, writer.ErrForeign):
			found.foreign = cmp.Or(found.foreign, err.Error())
		case !errors.Is(err, errTableChanged):
			return found, err
		}
		err = nil
	}
	return found, err
}

// hasLeft reports whether a file is no longer listed, as when a former writer has given it its fresh name.
func (t publishedFiles) hasLeft(dir, name string) bool {
	entries, err := t.fs.List(dir)
	return err == nil && !slices.ContainsFunc(entries, func(e storage.Entry) bool { return e.Name == name })
}

// putInPlace returns the partition that a file was written for.
func (t publishedFiles) putInPlace(file *writer.File, p schema.Hour, found *listing) (home schema.Hour, renamed bool, err error) {
	if renamed, err = t.table.Complete(file); renamed || err != nil || file.Definition().ID != t.def().ID {
		return p, renamed, err
	}
	home, renamed, err = t.table.PutBack(file, p)
	if renamed {
		t.log.Warn("a file had been moved or renamed, and was put back", "partition", t.def().Layout().Dir(home))
		if home != p {
			found.moved = append(found.moved, home)
		}
	}
	return home, renamed, err
}

// audit checks every byte of a file that has changed under its name.
func audit(file *writer.File) error {
	a, err := file.Audit()
	if err != nil {
		return err
	}
	return a.Finish(context.Background())
}

// use opens a published file.
func (t publishedFiles) use(p schema.Hour, name string, use func(*writer.File) error) error {
	file, err := writer.OpenFile(t.fs, path.Join(t.def().Layout().Dir(p), name))
	if err == nil {
		defer file.Close()
		if !t.def().Extends(file.Definition()) {
			return t.ofAnotherTable(p, name)
		}
		err = use(file)
	}
	return t.setAsideIfDamaged(p, err)
}

func (t publishedFiles) ofAnotherTable(p schema.Hour, name string) error {
	return fmt.Errorf("%s/%s/%s %w for this table, but is of another table: move it away", t.fs, t.def().Layout().Dir(p), name, writer.ErrForeign)
}

// setAsideIfDamaged gets a file that would fail every query out of the table.
func (t publishedFiles) setAsideIfDamaged(p schema.Hour, err error) error {
	damage, damaged := errors.AsType[*writer.DamagedError](err)
	if !damaged || path.Dir(damage.Name) != t.def().Layout().Dir(p) {
		return err
	}
	to, err := t.table.SetAside(p, path.Base(damage.Name))
	if err != nil {
		return fmt.Errorf("%w: %w", damage, err)
	}
	t.log.Error("a published file is damaged, and was set aside", "cause", damage, "now_at", to)
	return errTableChanged
}

// keys reads a partition's keys back from its files.
func (t publishedFiles) keys(p *buffer.Partition) iter.Seq2[[]schema.Key, error] {
	return func(yield func([]schema.Key, error) bool) {
		var keys []schema.Key
		for _, file := range p.Files {
			stopped := false
			err := t.use(p.Hour, file.Name, func(opened *writer.File) (err error) {
				for group := 0; group < opened.Groups() && !stopped; group++ {
					if keys, err = opened.AppendKeys(keys[:0], group); err != nil {
						return err
					}
					stopped = !yield(keys, nil)
				}
				return nil
			})
			if err != nil && t.confined(err) {
				err = &partitionError{partition: p.Hour, unreadable: true, cause: err}
			}
			if stopped || err != nil && !yield(nil, err) {
				return
			}
		}
	}
}

// doublesANeighbour reports whether any event of a file stands in another partition within the window.
func (t publishedFiles) doublesANeighbour(p schema.Hour, file schema.File) (bool, error) {
	own, err := t.hashKeys(&buffer.Partition{Hour: p, Files: []schema.File{file}})
	if err != nil {
		return false, err
	}
	neighbours, err := writer.Partitions(t.fs, t.def().Layout(), t.def().Around(p))
	for i := 0; err == nil && i < len(neighbours); i++ {
		var found listing
		var theirs keyHashes
		if neighbours[i] == p {
			continue
		}
		if found, err = t.list(&buffer.Partition{Hour: neighbours[i]}); err == nil && len(found.moved) > 0 {
			err = errTableChanged
		}
		if err == nil {
			theirs, err = t.hashKeys(&buffer.Partition{Hour: neighbours[i], Files: found.files})
		}
		if slices.ContainsFunc(theirs, own.has) {
			return true, nil
		}
	}
	return false, err
}

// keyHashes are the upper halves of keys, in order.
type keyHashes []uint64

func (k keyHashes) has(hash uint64) bool {
	_, found := slices.BinarySearch(k, hash)
	return found
}

func (t publishedFiles) hashKeys(p *buffer.Partition) (keyHashes, error) {
	hashes := make(keyHashes, 0, p.Rows())
	for keys, err := range t.keys(p) {
		if err != nil {
			return nil, err
		}
		for _, key := range keys {
			hashes = append(hashes, key.Hi)
		}
	}
	slices.Sort(hashes)
	return hashes, nil
}

// confined reports whether a failure in a partition is that partition's alone: the table can still
// be written, and nothing is wrong with the state.
func (t publishedFiles) confined(err error) bool {
	for _, general := range []error{errTableChanged, buffer.ErrDamaged, buffer.ErrCommit, writer.ErrLockLost, context.Canceled, context.DeadlineExceeded, syscall.ENOSPC} {
		if errors.Is(err, general) {
			return false
		}
	}
	return !Refusal(err) && t.table.Renew() == nil
}
