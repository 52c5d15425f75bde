package verify

import (
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
)

// findStrays reports the Parquet files that lie in or below a folder, and in none of the table's
// partitions. Whoever reads the table by its path would count their rows. at answers for them.
func (r *run) findStrays(dir string, at schema.Hour) error {
	entries, err := r.table.List(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, e := range entries {
		name := path.Join(dir, e.Name)
		folder := schema.FolderAt(name)
		switch {
		case err != nil || storage.Hidden(e.Name):
		case !e.Dir && strings.HasSuffix(e.Name, ".parquet"):
			if sample := r.books.mismatch(Stray, at); sample != nil {
				sample.Files = []Place{{Path: name, Hour: at}}
			}
		case !e.Dir || e.Link:
		case !folder.Dated():
			err = r.findStrays(name, at)
		case r.Range.Overlaps(folder.Period) && name != r.def.Layout().Dir(folder.Period.From):
			err = r.findStrays(name, max(folder.Period.From, r.Range.From))
		}
	}
	return err
}

// firstHour is the first of the range in which a row has landed, or else its start.
func (r *run) firstHour() schema.Hour {
	for _, p := range slices.Sorted(maps.Keys(r.fed)) {
		if r.Range.Has(p) {
			return p
		}
	}
	return r.Range.From
}
