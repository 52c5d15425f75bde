package ingest

import (
	"errors"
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
