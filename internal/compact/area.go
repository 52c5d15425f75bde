package compact

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/swap"
	"github.com/baler/baler/internal/versioned"
)

var errChanged = errors.New("changed while baler was at work")

// An area is where one swap of the folder is prepared.
type area struct {
	swap.Area
	record
	staged, original string
}

func (h *home) area(id string) *area {
	a := &area{Area: swap.Area{FS: h.fs, Dir: path.Join(h.dir, areaPrefix+id)}}
	a.staged, a.original = a.Staged(h.folder), a.Original(h.folder)
	return a
}

func (a *area) save(dir string) error {
	return storage.Replace(a.FS, path.Join(a.Dir, "draft"), path.Join(dir, recordName), storage.JSON(a.record))
}

// replace swaps in what prepare stages. Whatever happens, it ends as a recovery would.
func (h *home) replace(ctx context.Context, prepare func(*area) error) error {
	id := newID()
	a := h.area(id)
	a.record = record{Version: formatVersion, ID: id, Kept: keptPrefix + h.run.Now().UTC().Format("20060102T150405.000000Z-") + id}
	err := inOrder(
		func() error { return h.fs.MkdirAll(a.staged) },
		func() error { return storage.SyncPath(h.fs, a.staged) },
		h.renew,
		func() error { return storage.UnlessMissing(h.fs.CopyAccess(h.folder, a.staged)) }, // originals outlive their folder
		func() error { return prepare(a) },
	)
	if err == nil && len(a.Merged) > 0 {
		err = inOrder(
			func() error { return h.startDetour(ctx, a) },
			func() error { return h.run.requireChildrenFree(h.path) },
			ctx.Err,
			func() error { return h.swap(a) },
		)
	}
	if _, unsettled := h.settle(context.WithoutCancel(ctx), h.area(id)); unsettled != nil {
		return fmt.Errorf("%w; the next run with --apply puts the folder in order", cmp.Or(unsettled, err))
	}
	return err
}

func inOrder(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// swap links the folder's other files into the staged one where it can, so that none is ever away,
// and takes a last look at those that go.
func (h *home) swap(a *area) error {
	entries, err := h.fs.List(h.folder)
	if err != nil {
		return err
	}
	s := swap.Swap{Folder: h.folder, Replaces: namesOf(a.going())}
	for _, e := range without(entries, s.Replaces) {
		if e.Dir || e.Link || e.Special {
			continue
		}
		if err := h.fs.Link(path.Join(h.folder, e.Name), path.Join(a.staged, e.Name)); err != nil && !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	for _, f := range a.going() {
		if !f.unchangedIn(entries) {
			return fmt.Errorf("%s %w", f.Name, errChanged)
		}
	}
	return a.Do(s)
}

// namesOf returns the names in order.
func namesOf(files []file) (names []string) {
	for _, f := range files {
		names = append(names, f.Name)
	}
	slices.Sort(names)
	return names
}

func without(entries []storage.Entry, sorted []string) []storage.Entry {
	return slices.DeleteFunc(slices.Clone(entries), func(e storage.Entry) bool {
		_, found := slices.BinarySearch(sorted, e.Name)
		return found
	})
}

// recover takes over the areas of earlier holders, and settles them.
func (h *home) recover(ctx context.Context) error {
	areas, err := h.entries(areaPrefix)
	for _, e := range areas {
		a := h.area(newID())
		var swapped bool
		err = inOrder(
			h.renew,
			func() error { return h.fs.Rename(path.Join(h.dir, e.Name), a.Dir) },
			h.renew,
			func() (err error) { swapped, err = h.settle(ctx, a); return err },
		)
		if err != nil {
			break
		}
		h.report().note("%s an interrupted run", map[bool]string{true: "finished", false: "reverted"}[swapped])
	}
	return err
}

// settle finishes an area's swap if readers may have seen any of it. Otherwise it reverts, since the
// folder may have changed since. It can be repeated from any point, and ends by removing the area.
func (h *home) settle(ctx context.Context, a *area) (swapped bool, err error) {
	if err = versioned.Read(h.fs, path.Join(a.Dir, recordName), formatVersion, &a.record); errors.Is(err, fs.ErrNotExist) {
		return false, h.fs.RemoveAll(a.Dir)
	}
	if err == nil {
		swapped, err = a.begun()
	}
	if err != nil {
		return false, err
	}
	if swapped {
		_, err = a.Finish()
	}
	if err == nil {
		err = h.endDetour(ctx, a)
	}
	switch {
	case err != nil:
	case swapped && a.Undo:
		err = h.discard(a)
	case swapped:
		err = h.keepOriginals(a)
	case a.Undo:
		err = h.shelve(a, a.staged)
	}
	if err == nil && swapped {
		err = h.spareStrays(a)
	}
	if err != nil {
		return swapped, err
	}
	// With the record gone, what a crash leaves of the area is only litter.
	return swapped, inOrder(
		func() error { return h.fs.RemoveAll(path.Join(a.Dir, recordName)) },
		func() error { return h.fs.SyncDir(a.Dir) },
		func() error { return h.fs.RemoveAll(a.Dir) },
	)
}

// begun reports whether the old folder has come into the area, by a rename or by an exchange.
func (a *area) begun() (bool, error) {
	if _, err := a.FS.Stat(a.original); !errors.Is(err, fs.ErrNotExist) {
		return err == nil, err
	}
	staged, err := a.FS.List(a.staged)
	return len(without(staged, namesOf(a.going()))) < len(staged), storage.UnlessMissing(err)
}

// spareStrays keeps from removal what is left of the old folder, unless the new one has it too.
// That takes a file that was replaced in the instant of the swap.
func (h *home) spareStrays(a *area) error {
	left, err := h.fs.List(a.original)
	if err != nil || len(left) == 0 {
		return storage.UnlessMissing(err)
	}
	current, err := h.fs.List(h.folder)
	for _, e := range left {
		if f := fileOf(e); err == nil && !f.unchangedIn(current) && !slices.ContainsFunc(a.Merged, func(m file) bool { return m.unchangedIn([]storage.Entry{e}) }) {
			stray := path.Join(h.dir, "stray-"+newID())
			if err = h.fs.Rename(path.Join(a.original, e.Name), stray); err == nil {
				h.run.fail(h.path, fmt.Errorf("%s %w: its other version is %s/%s", e.Name, errChanged, h.fs, stray))
				err = h.fs.SyncDir(h.dir)
			}
		}
	}
	return err
}
