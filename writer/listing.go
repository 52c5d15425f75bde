package writer

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
)

// Partitions returns, in order, the partitions that overlap a range and have a folder.
func Partitions(fsys storage.FS, layout schema.Layout, within schema.Range) ([]schema.Hour, error) {
	days, err := folders(fsys, ".", "dt=", "")
	if err != nil {
		return nil, err
	}
	var partitions []schema.Hour
	for _, day := range days {
		switch {
		case !within.Overlaps(day):
		case layout.Daily:
			partitions = append(partitions, day.From)
		default:
			hours, err := folders(fsys, "dt="+day.From.Date(), "hour=", day.From.Date()+"T")
			if err != nil {
				return nil, err
			}
			for _, hour := range hours {
				if within.Overlaps(hour) {
					partitions = append(partitions, hour.From)
				}
			}
		}
	}
	return partitions, nil
}

// folders returns the periods that the subfolders with a prefix stand for.
func folders(fsys storage.FS, dir, prefix, date string) (periods []schema.Range, err error) {
	entries, err := visible(fsys, dir)
	for _, entry := range entries {
		if value, ok := strings.CutPrefix(entry.Name, prefix); ok && entry.Dir && value != "" {
			if period, err := schema.ParseRange(date+value, date+value); err == nil {
				periods = append(periods, period)
			}
		}
	}
	return periods, err
}

// Files lists what a partition's readers see, in order of name. It leaves Rows at 0.
func Files(fsys storage.FS, layout schema.Layout, p schema.Hour) ([]schema.File, error) {
	entries, err := visible(fsys, layout.Dir(p))
	var files []schema.File
	for _, entry := range entries {
		if entry.Dir {
			return nil, foreign(fsys, path.Join(layout.Dir(p), entry.Name))
		}
		files = append(files, schema.File{Name: entry.Name, Size: entry.Size, Modified: entry.ModTime.UnixNano()})
	}
	return files, err
}

// visible lists a folder as Hive does. A missing folder is empty.
func visible(fsys storage.FS, dir string) ([]storage.Entry, error) {
	entries, err := fsys.List(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return slices.DeleteFunc(entries, func(e storage.Entry) bool { return storage.Hidden(e.Name) }), err
}
