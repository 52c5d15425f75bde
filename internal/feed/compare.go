package feed

import (
	"errors"
	"fmt"
	"iter"
	"path"
	"slices"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/writer"
)

// errSetAside ends work that came upon a damaged file. The file is out of the way by then.
var errSetAside = errors.New("a damaged file was set aside")

// compare makes the state agree with the table, which is the truth, on the days that a range
// touches. It looks at each day once in a pass, and reports whether anything differed.
func (f *Feed) compare(within schema.Range) (differed bool, err error) {
	within = schema.Range{From: within.From.Day(), To: within.To.Day() + 23}
	for within.From <= within.To && f.compared[within.From] {
		within.From += 24
	}
	for within.From <= within.To && f.compared[within.To.Day()] {
		within.To -= 24
	}
	if within.From > within.To {
		return false, nil
	}
	folders, err := writer.Partitions(f.tableFS, f.def().Layout(), within)
	if err != nil {
		return false, err
	}
	known, err := f.buffer.Partitions(within)
	if err != nil {
		return false, err
	}
	partitions := slices.Clone(folders)
	for _, p := range known {
		partitions = append(partitions, p.Hour)
	}
	slices.Sort(partitions)
	for _, p := range slices.Compact(partitions) {
		_, exists := slices.BinarySearch(folders, p)
		adopted, err := f.comparePartition(p, exists)
		if err != nil {
			return false, err
		}
		differed = differed || adopted
	}
	// A range without ends is not worth noting day by day.
	for day := within.From; day <= within.To && within.To-within.From < 24*10000; day += 24 {
		f.compared[day] = true
	}
	return differed, nil
}

func (f *Feed) comparePartition(h schema.Hour, exists bool) (differed bool, err error) {
	p, err := f.buffer.Partition(h)
	if err != nil {
		return false, err
	}
	var listed, files []schema.File
	if exists {
		if listed, err = writer.Files(f.tableFS, f.def().Layout(), h); err != nil {
			return false, err
		}
	}
	for _, file := range listed {
		at := slices.IndexFunc(p.Files, func(known schema.File) bool { return known.Name == file.Name })
		if at >= 0 {
			file.Rows = p.Files[at].Rows
		}
		if at < 0 || file != p.Files[at] {
			renamed := false
			err = f.withFile(h, file.Name, func(opened *writer.File) (err error) {
				if renamed, err = f.table.Complete(opened); renamed || err != nil {
					return err
				}
				file.Rows = opened.Rows()
				return readThrough(opened, at >= 0)
			})
			if renamed && err == nil {
				return f.comparePartition(h, exists)
			}
		}
		if err == nil {
			files = append(files, file)
		} else if !errors.Is(err, errSetAside) {
			return false, err
		}
		err = nil
	}
	if slices.Equal(files, p.Files) {
		return false, nil
	}
	if len(files) > 0 { // whoever put them there may have died before the sync
		if err := storage.SyncPath(f.tableFS, f.def().Layout().Dir(h)); err != nil {
			return false, err
		}
	}
	f.reportDifference(p, files, exists)
	return true, f.buffer.Adopt(h, files, !exists)
}

// readThrough checks every page of a file that has changed under its name.
func readThrough(file *writer.File, changed bool) error {
	for group := 0; changed && group < file.Groups(); group++ {
		if _, err := file.Read(group); err != nil {
			return err
		}
	}
	return nil
}

func (f *Feed) reportDifference(p *buffer.Partition, files []schema.File, exists bool) {
	dir, found := f.def().Layout().Dir(p.Hour), (&buffer.Partition{Files: files}).Rows()-p.Rows()
	switch {
	case !exists:
		f.log.Info("a partition was removed from the table, and stays so unless it is replayed", "partition", dir)
	case found < 0:
		f.log.Error("published files are gone; restore them with `baler replay --from "+p.Hour.String()+" --to "+p.Hour.String()+"`",
			"partition", dir, "events", -found)
	case slices.EqualFunc(files, p.Files, func(a, b schema.File) bool { return a.Name == b.Name }): // only touched or copied
	case f.every(warnAgain, "adopt"):
		f.log.Warn("the table has files that the state does not know; rebuilding the state from them", "first_partition", dir)
	}
}

// withFile opens a published file for use.
func (f *Feed) withFile(p schema.Hour, name string, use func(*writer.File) error) error {
	file, err := writer.OpenFile(f.tableFS, path.Join(f.def().Layout().Dir(p), name))
	if err == nil {
		defer file.Close()
		if !f.def().Extends(file.Definition()) {
			return fmt.Errorf("%s/%s/%s is of another table: move it away", f.tableFS, f.def().Layout().Dir(p), name)
		}
		err = use(file)
	}
	return f.setAsideIfDamaged(p, err)
}

// setAsideIfDamaged gets a file that would fail every query out of the table.
func (f *Feed) setAsideIfDamaged(p schema.Hour, err error) error {
	damage, damaged := errors.AsType[*writer.DamagedError](err)
	if !damaged || path.Dir(damage.Name) != f.def().Layout().Dir(p) {
		return err
	}
	to, err := f.table.SetAside(p, path.Base(damage.Name))
	if err != nil {
		return err
	}
	f.log.Error("a published file is damaged, and was set aside", "cause", damage, "now_at", to)
	return errSetAside
}

// publishedKeys reads a partition's keys back from its files.
func (f *Feed) publishedKeys(p *buffer.Partition) iter.Seq2[[]schema.Key, error] {
	return func(yield func([]schema.Key, error) bool) {
		var keys []schema.Key
		for _, file := range p.Files {
			stopped := false
			err := f.withFile(p.Hour, file.Name, func(opened *writer.File) (err error) {
				for group := 0; group < opened.Groups() && !stopped; group++ {
					if keys, err = opened.AppendKeys(keys[:0], group); err != nil {
						return err
					}
					stopped = !yield(keys, nil)
				}
				return nil
			})
			if stopped || err != nil && !yield(nil, err) {
				return
			}
		}
	}
}
