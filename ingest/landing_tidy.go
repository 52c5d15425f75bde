package ingest

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"time"

	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
)

// leftAlone is how long a folder must be over, and unchanged by others, before it may go. Until
// then an application may have made it, and be about to fill it.
const leftAlone = time.Hour

// RemoveEmptyFolders removes the old dated folders that hold nothing, or only a job's _SUCCESS.
// emptied names the folders that the caller has just changed. A drop that lands meanwhile keeps its folder.
func (l *Landing) RemoveEmptyFolders(emptied func(folder string) bool) error {
	old := schema.Range{From: l.horizon(), To: schema.HourOf(l.clock.wall().Add(-leftAlone).In(l.zone)) - 1}
	_, err := l.tidy(landingRoot, false, old, emptied)
	return err
}

func (l *Landing) tidy(at place, quiet bool, old schema.Range, emptied func(string) bool) (removed bool, err error) {
	entries, err := l.fsys.List(at.path)
	if err != nil {
		return false, unlessRaced(err)
	}
	var left []storage.Entry
	for _, entry := range entries {
		child, gone := at.child(entry.Name), false
		if entry.Dir && !entry.Link && !ignoredName(entry.Name, ignoredFolders) && child.period.Overlaps(old) {
			if gone, err = l.tidy(child, l.age(entry) >= leftAlone || emptied(child.path), old, emptied); err != nil {
				return false, err
			}
		}
		if quiet = quiet || gone; !gone {
			left = append(left, entry)
		}
	}
	if !quiet || !at.dated() || at.period.To > old.To || slices.ContainsFunc(left, isNoMarker) {
		return false, nil
	}
	for _, marker := range left {
		if err := l.fsys.RemoveAll(path.Join(at.path, marker.Name)); err != nil {
			return false, err
		}
	}
	err = l.fsys.RemoveEmpty(at.path)
	return err == nil, unlessRaced(err)
}

func isNoMarker(e storage.Entry) bool {
	marker := e.Name == "_SUCCESS" && e.Size == 0 || e.Name == "._SUCCESS.crc"
	return e.Dir || !marker
}

func unlessRaced(err error) error {
	if vanished(err) || errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}
