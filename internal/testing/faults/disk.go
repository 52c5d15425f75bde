package faults

import (
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A disk keeps what it takes to undo all that is not durable.
//
// A file's bytes are durable once it is committed. A change of names is atomic, and durable once a
// folder that it touches is synced, or a later change of one of those names is durable. That is no
// more than any journalling file system gives.
type disk struct {
	// trash holds what was removed or replaced, and is where new entries are said to come from.
	trash   string
	trashed int
	pending []change
	// unsynced are handles on the files that were not committed, whatever their names now are.
	unsynced []*os.File
}

type (
	change []move
	move   struct{ from, to string }
)

func (c change) touches(is func(name string) bool) bool {
	return slices.ContainsFunc(c, func(m move) bool { return is(m.from) || is(m.to) })
}

func (d *disk) nowhere() string {
	d.trashed++
	return filepath.Join(d.trash, strconv.Itoa(d.trashed))
}

func (d *disk) note(c ...move) {
	for _, m := range c {
		d.follow(m)
	}
	d.pending = append(d.pending, c)
}

// follow keeps the pending changes inside a folder with it when it moves.
func (d *disk) follow(moved move) {
	for _, c := range d.pending {
		for i := range c {
			for _, name := range []*string{&c[i].from, &c[i].to} {
				if rest, inside := strings.CutPrefix(*name, moved.from+"/"); inside {
					*name = filepath.Join(moved.to, rest)
				}
			}
		}
	}
}

func (d *disk) create(name string, create func() error) (*os.File, error) {
	if info, err := os.Lstat(name); err == nil && !info.IsDir() {
		if err := d.remove(name); err != nil {
			return nil, err
		}
	}
	if err := create(); err != nil {
		return nil, err
	}
	d.note(move{d.nowhere(), name})
	file, err := os.OpenFile(name, os.O_WRONLY, 0)
	if err == nil {
		d.unsynced = append(d.unsynced, file)
	}
	return file, err
}

func (d *disk) mkdirAll(dir string, mkdirAll func() error) error {
	var missing []string
	for ; !exists(dir); dir = filepath.Dir(dir) {
		missing = append(missing, dir)
	}
	if err := mkdirAll(); err != nil {
		return err
	}
	for _, made := range slices.Backward(missing) {
		d.note(move{d.nowhere(), made})
	}
	return nil
}

func (d *disk) rename(from, to string, rename func() error) error {
	c := change{{from, to}}
	if replaced := d.nowhere(); os.Link(to, replaced) == nil {
		c = change{{to, replaced}, {from, to}}
	}
	if err := rename(); err != nil {
		return err
	}
	d.note(c...)
	return nil
}

func (d *disk) exchange(a, b string, exchange func() error) error {
	if err := exchange(); err != nil {
		return err
	}
	aside := d.nowhere()
	d.note(move{a, aside}, move{b, a}, move{aside, b})
	return nil
}

func (d *disk) remove(name string) error {
	to := d.nowhere()
	if err := os.Rename(name, to); err != nil {
		return err
	}
	d.note(move{name, to})
	return nil
}

func (d *disk) syncFile(file *os.File) error {
	d.unsynced = slices.DeleteFunc(d.unsynced, func(f *os.File) bool { return f == file })
	return file.Close()
}

func (d *disk) syncDir(dir string) error {
	if _, err := os.Stat(dir); err != nil {
		return err
	}
	d.persist(func(c change) bool { return c.touches(func(name string) bool { return filepath.Dir(name) == dir }) })
	return nil
}

// persist makes the chosen changes durable, with the earlier ones that they build on.
func (d *disk) persist(chosen func(change) bool) {
	names := map[string]bool{}
	for i, c := range slices.Backward(d.pending) {
		if chosen(c) || c.touches(func(name string) bool { return names[name] }) {
			for _, m := range c {
				names[m.from], names[m.to] = true, true
			}
			d.pending[i] = nil
		}
	}
	d.pending = slices.DeleteFunc(d.pending, func(c change) bool { return c == nil })
}

// cutPower undoes what is not durable or, if torn is given, a random part of it.
func (d *disk) cutPower(torn *rand.Rand) (err error) {
	if torn != nil {
		d.persist(func(change) bool { return torn.IntN(2) == 0 })
	}
	for _, file := range d.unsynced {
		var kept int64
		if info, err := file.Stat(); err == nil && torn != nil {
			kept = info.Size() / 2
		}
		err = errors.Join(err, file.Truncate(kept))
	}
	d.close()
	for _, c := range slices.Backward(d.pending) {
		for _, m := range slices.Backward(c) {
			if exists(m.to) && !exists(m.from) && exists(filepath.Dir(m.from)) { // or else the test has since changed it by hand
				err = errors.Join(err, os.Rename(m.to, m.from))
				d.follow(move{m.to, m.from})
			}
		}
	}
	d.pending = nil
	return err
}

func (d *disk) close() {
	for _, file := range d.unsynced {
		_ = file.Close()
	}
	d.unsynced = nil
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return !errors.Is(err, fs.ErrNotExist)
}
