package state

import (
	"errors"
	"os"
	"path"
	"time"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/internal/schema"
)

// A kinship says what the table at the location is to a state's table.
type kinship int

const (
	unrelated kinship = iota
	sameTable
	// copied means that the state's own table still stands at another location.
	copied
	// doubtful means the same id, with no way to tell whether the table was moved or copied.
	doubtful
)

// foundAgainWithin is how long after a table has vanished one with its id is taken for it, and not
// for a copy. It may only have been moved, and the state knows what was published in its place.
const foundAgainWithin = 30 * 24 * time.Hour

func (f *finder) kinship(c *candidate, here sighting) kinship {
	switch {
	case here.tableID == "":
		return unrelated
	case c.Location == "":
		return f.kinshipByDatabase(c, here)
	case c.TableID != here.tableID:
		return unrelated
	case c.current || here.mark != "" && here.mark == c.Mark || SameFolder(c.Location, f.location):
		return sameTable
	case time.Since(c.Vanished) < foundAgainWithin:
		return sameTable
	}
	switch there := sight(c.Location, f.openTable, sightWait); {
	case !there.reached:
		return f.inDoubt(c)
	case there.tableID == here.tableID && (here.mark == "" || there.mark != here.mark):
		return copied
	default:
		return sameTable
	}
}

// kinshipByDatabase judges a state without a binding, which does not know where its table was. A
// move keeps the times of the table's files, and a plain copy does not.
func (f *finder) kinshipByDatabase(c *candidate, here sighting) kinship {
	b, err := peek(c.dir)
	if err != nil {
		return unrelated
	}
	defer b.Close()
	if b.Table() == nil || b.Table().ID != here.tableID {
		return unrelated
	}
	if c.current || f.keptFileTimes(b) {
		return sameTable
	}
	return f.inDoubt(c)
}

// inDoubt takes it that whoever has moved a state since it was last held means it for this table.
// A state that the feed holds was chosen that way, so it is kept.
func (f *finder) inDoubt(c *candidate) kinship {
	if c.dir != f.held && SameFolder(lastHolder(c.dir).State, c.dir) {
		return doubtful
	}
	return sameTable
}

// keptFileTimes goes by the first of a state's files that the table still has. With none, nothing speaks of a copy.
func (f *finder) keptFileTimes(b *buffer.Buffer) bool {
	partitions, err := b.Partitions(schema.Always)
	if err != nil {
		return false
	}
	table, err := f.openTable(f.cfg.Table)
	if err != nil {
		return false
	}
	defer table.Close()
	for _, p := range partitions {
		for _, file := range p.Files {
			entry, err := table.Stat(path.Join(b.Table().Layout().Dir(p.Hour), file.Name))
			if !errors.Is(err, os.ErrNotExist) {
				return err == nil && entry.ModTime.UnixNano() == file.Modified
			}
		}
	}
	return true
}
