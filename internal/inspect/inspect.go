// Package inspect finds badly sized files in any tree, on local disk or HDFS. It changes nothing but
// for IndexLZO.
package inspect

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/table"
	"github.com/baler/baler/internal/table/hivedir"
)

// A File is one that Hive would read.
type File struct {
	Name string
	Size int64
}

// A Directory is a folder's own files, and what is to be said of them.
type Directory struct {
	// Path is relative to the tree's root, and Location is whole.
	Path, Location string
	// Files are in order of size, largest first.
	Files []File
	Statistics
	Merges []Merge
	// Owned marks a folder of a table that a feed writes. Its sizes are the feed's business.
	Owned bool
	// Unsplittable are the files over a block that one task must read alone.
	Unsplittable []Warning
}

// A Warning says what is wrong with a file or folder, and what to do.
type Warning struct{ Location, Problem string }

// Recommended reports whether the sizes are far from a block, and a merge or a split would help.
func (d *Directory) Recommended() bool {
	return d.BlockShare > 0.4 && len(d.Merges)+len(d.Unsplittable) > 0
}

// Tree describes every folder under the root, parents first, with one listing for each.
func Tree(ctx context.Context, fsys storage.FS, block int64) (dirs []*Directory, err error) {
	var owner string
	err = walk(ctx, fsys, ".", func(dir string, entries []storage.Entry) error {
		if ownedHere(fsys, dir, entries) {
			owner = dir
		}
		d := &Directory{Path: dir, Location: locate(fsys, dir), Owned: owner == "." || strings.HasPrefix(dir+"/", owner+"/")}
		d.describe(entries, block)
		dirs = append(dirs, d)
		return nil
	})
	return dirs, err
}

func ownedHere(fsys storage.FS, dir string, entries []storage.Entry) bool {
	if _, found := find(entries, table.Private); !found {
		return false
	}
	_, err := fsys.Stat(path.Join(dir, hivedir.DefinitionFile))
	return err == nil
}

func (d *Directory) describe(entries []storage.Entry, block int64) {
	for _, e := range entries {
		if !isData(e) {
			continue
		}
		d.Files = append(d.Files, File{e.Name, e.Size})
		if problem := whyUnsplittable(e, entries); e.Size > block && problem != "" {
			d.Unsplittable = append(d.Unsplittable, Warning{d.Location + "/" + e.Name, problem})
		}
	}
	slices.SortStableFunc(d.Files, func(a, b File) int { return int(b.Size - a.Size) })
	d.Statistics = measure(d.Files, block)
	if !d.Owned {
		d.Merges = pack(d.Files, block)
	}
}

func isData(e storage.Entry) bool {
	return !e.Dir && !e.Special && !storage.Hidden(e.Name) && !strings.HasSuffix(e.Name, ".lzo"+indexEnding)
}

// walk visits what Hive would. It follows no link to a folder, so it ends, and counts no file twice.
func walk(ctx context.Context, fsys storage.FS, dir string, visit func(dir string, entries []storage.Entry) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	entries, err := fsys.List(dir)
	if errors.Is(err, fs.ErrNotExist) && dir != "." {
		return nil // gone since its parent was listed
	}
	if err == nil {
		err = visit(dir, entries)
	}
	for _, e := range entries {
		if err == nil && e.Dir && !e.Link && !storage.Hidden(e.Name) {
			err = walk(ctx, fsys, path.Join(dir, e.Name), visit)
		}
	}
	return err
}

func find(entries []storage.Entry, name string) (storage.Entry, bool) {
	at, found := slices.BinarySearchFunc(entries, name, func(e storage.Entry, name string) int { return strings.Compare(e.Name, name) })
	if !found {
		return storage.Entry{}, false
	}
	return entries[at], true
}

func locate(fsys storage.FS, name string) string {
	if name == "." {
		return fsys.String()
	}
	return strings.TrimSuffix(fsys.String(), "/") + "/" + name
}
