package ingest

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/baler/baler/internal/storage"
)

// Endings of names, in lower case, that are passed over.
var (
	ignoredFolders = []string{"._copying_", ".tmp", ".temp", ".inprogress", ".in-progress"}
	ignoredFiles   = slices.Concat(ignoredFolders, []string{
		".part", ".partial", ".filepart", ".crdownload", ".swp", "~", ".index", ".crc", "_$folder$",
	})
)

func ignoredName(name string, endings []string) bool {
	name = strings.ToLower(name)
	return storage.Hidden(name) || slices.ContainsFunc(endings, func(e string) bool { return strings.HasSuffix(name, e) })
}

func vanished(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// list returns a folder's drops and the folders to look into, each in order of name.
func (l *Landing) list(at place) (drops, folders []storage.Entry, err error) {
	entries, err := l.fsys.List(at.path)
	if err != nil {
		return nil, nil, fmt.Errorf("list the landing area: %w", err)
	}
	for _, entry := range entries {
		switch {
		case entry.Dir && ignoredName(entry.Name, ignoredFolders), !entry.Dir && ignoredName(entry.Name, ignoredFiles):
		case entry.Special:
			l.warn("ignoring what is neither a file nor a folder", path.Join(at.path, entry.Name))
		case !entry.Dir:
			drops = append(drops, entry)
		case entry.Link && l.local && l.leadsBack(path.Join(at.path, entry.Name)):
			l.warn("ignoring a link that leads back into the landing area", path.Join(at.path, entry.Name))
		default:
			if child := at.child(entry.Name); child.level == misnamed && at.level != misnamed {
				l.warn("folder is not named like dt=2026-03-01/hour=07, so its drops count as undated", child.path)
			}
			folders = append(folders, entry)
		}
	}
	return drops, folders, nil
}

// leadsBack reports whether a link to a folder makes a loop, or is a second name for a folder
// that is read under its own.
func (l *Landing) leadsBack(link string) bool {
	target := l.resolve(link)
	for dir := link; dir != "."; {
		dir = path.Dir(dir)
		above := l.resolve(dir)
		below, inside := strings.CutPrefix(target, above)
		hidden := slices.ContainsFunc(strings.Split(below, "/"), func(name string) bool { return ignoredName(name, ignoredFolders) })
		if strings.HasPrefix(above, target) || inside && !hidden {
			return true
		}
	}
	return false
}

// resolve returns a local folder's path, free of links and ending in a slash.
func (l *Landing) resolve(dir string) string {
	full := filepath.Join(l.feed.Landing, dir)
	if resolved, err := filepath.EvalSymlinks(full); err == nil {
		full = resolved
	}
	return strings.TrimSuffix(full, "/") + "/"
}
