package state

import (
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/baler/baler/internal/panics"
	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/table/workspace"
	"github.com/baler/baler/writer"
)

// A sighting is what was found at a table's location.
type sighting struct {
	// reached is false if the location gave no clear answer in time.
	reached bool
	// tableID is empty if the location holds no table.
	tableID string
	// mark tells a table on HDFS from its copies, whatever the NameNode is called. It is the file id
	// and the time of the table's definition.
	mark string
}

// sight looks at a location, and gives up after a while. The look then ends in the background.
func sight(location string, open func(string) (storage.FS, error), patience time.Duration) sighting {
	result := make(chan sighting, 1)
	go func() {
		var seen sighting
		_ = panics.Catch(func() error { // whoever uses the table next meets the same failure, and reports it
			fsys, err := open(location)
			if err != nil {
				return err
			}
			defer fsys.Close()
			def, err := writer.Definition(fsys)
			if err == nil {
				seen = sighting{reached: true, tableID: def.ID, mark: markOf(location, fsys)}
			} else if errors.Is(err, fs.ErrNotExist) {
				seen = sighting{reached: true}
			}
			return err
		})
		result <- seen
	}()
	select {
	case seen := <-result:
		return seen
	case <-time.After(patience):
		return sighting{}
	}
}

func markOf(location string, table storage.FS) string {
	if !remote(location) {
		return ""
	}
	entry, err := table.Stat(workspace.DefinitionFile)
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%d-%d", entry.Stamp, entry.ModTime.UnixNano())
}
