package state

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/stage"
	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/storage/local"
)

// The finder waits this long for a table to show its id. It takes only a glance at HDFS if it has a
// state to fall back on, so that an outage holds up no command.
const (
	sightWait  = 5 * time.Second
	glanceWait = 300 * time.Millisecond
)

// Dir returns a feed's folder in the state directory, or the one that it would get. It changes nothing.
func Dir(root string, cfg *config.Feed, env stage.Env) string {
	return newFinder(root, cfg, env).find()
}

// A finder picks a feed's state from those in the state directory. A state belongs to a table's id.
// While the location shows no id that has a state, the state that was last used for it stands in.
type finder struct {
	root string
	cfg  *config.Feed
	env  stage.Env
	// location is the table's, with its links resolved.
	location string
	// states start with those that were used for this location, the latest first.
	states []*candidate
	// held is the folder of the state that the feed has open, if it has one.
	held string
}

// A candidate is a folder in the state directory.
type candidate struct {
	binding
	dir string
	// current means that the state's table was last seen at this location. used is when this location
	// last led to the state, or zero if it never did.
	current bool
	used    time.Time
}

func newFinder(root string, cfg *config.Feed, env stage.Env) *finder {
	f := &finder{root: root, cfg: cfg, env: env, location: resolve(cfg.Table)}
	entries, _ := local.Dir(root).List(".") // whoever opens a state there reports any trouble
	for _, entry := range entries {
		if entry.Dir {
			f.states = append(f.states, f.candidate(entry.Name))
		}
	}
	slices.SortStableFunc(f.states, func(a, b *candidate) int { return b.used.Compare(a.used) })
	return f
}

func (f *finder) candidate(name string) *candidate {
	c := &candidate{dir: filepath.Join(f.root, name)}
	c.binding, _ = readBinding(c.dir)
	switch {
	case c.Location == "":
		if c.current = namedAfter(c.dir, f.cfg.Table); c.current {
			c.used = time.Unix(0, 0)
		}
	case c.Location == f.location || c.movedWithTableTo(f.location):
		c.current, c.used = true, slices.MaxFunc([]time.Time{c.Used[c.Location], time.Unix(0, 0)}, time.Time.Compare)
	default:
		c.used = slices.MaxFunc([]time.Time{c.Used[f.cfg.Table], c.Used[f.location]}, time.Time.Compare)
	}
	return c
}

// movedWithTableTo reports whether a folder that holds both state and table was moved or copied.
func (c *candidate) movedWithTableTo(location string) bool {
	fromState, err := filepath.Rel(c.State, c.Location)
	return err == nil && filepath.Join(resolve(c.dir), fromState) == location
}

// folderName is the name of a location's first state. Any later one has a number after it.
func folderName(location string) string {
	name := []rune(schema.ColumnName(path.Base(location)))
	return fmt.Sprintf("%s-%012x", string(name[:min(len(name), 24)]), xxh3.HashString(location)>>16)
}

// namedAfter reports whether a state was made for a location, as that is spelled or as it resolves.
func namedAfter(dir, location string) bool {
	name := filepath.Base(dir)
	return strings.HasPrefix(name, folderName(location)) || strings.HasPrefix(name, folderName(resolve(location)))
}

func (f *finder) openTable(location string) (storage.FS, error) {
	return f.env.Open(location, f.cfg.Storage.Options())
}

// find looks at the table only if there is a choice to make.
func (f *finder) find() string {
	patience := sightWait
	switch {
	case len(f.states) == 0 || len(f.states) == 1 && f.states[0].current:
		return f.choose(sighting{})
	case remote(f.location) && !f.states[0].used.IsZero():
		patience = glanceWait
	}
	return f.choose(sight(f.cfg.Table, f.openTable, patience))
}

// choose returns the state for what was seen at the location.
func (f *finder) choose(here sighting) string {
	for _, c := range f.states {
		if f.kinship(c, here) == sameTable {
			return c.dir
		}
	}
	for _, c := range f.states {
		if !c.used.IsZero() && (c.current || !here.reached || !f.tableStandsElsewhere(c, here)) {
			return c.dir
		}
	}
	dir := filepath.Join(f.root, folderName(f.cfg.Table))
	for n := 2; slices.ContainsFunc(f.states, func(c *candidate) bool { return c.dir == dir }); n++ {
		dir = filepath.Join(f.root, fmt.Sprintf("%s-%d", folderName(f.cfg.Table), n))
	}
	return dir
}

// tableStandsElsewhere keeps a state that has followed its table away from what has taken the table's place.
func (f *finder) tableStandsElsewhere(c *candidate, here sighting) bool {
	return c.TableID == here.tableID || sight(c.Location, f.openTable, sightWait).tableID == c.TableID
}

// stranded names the states besides a feed's own that hold rows for its table.
func (f *finder) stranded(own string, here sighting) (names []string) {
	for _, c := range f.states {
		if c.dir == own {
			continue
		}
		if kin := f.kinship(c, here); (kin == sameTable || kin == doubtful) && mayHoldRows(c.dir) {
			names = append(names, filepath.Base(c.dir))
		}
	}
	return names
}

func mayHoldRows(dir string) bool {
	b, err := peek(dir)
	if err != nil {
		return !errors.Is(err, os.ErrNotExist)
	}
	defer b.Close()
	backlogs, err := b.Backlogs()
	return err != nil || len(backlogs) > 0
}
