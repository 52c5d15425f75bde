package history

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage/local"
	"github.com/baler/baler/internal/testing/feedtest"
)

var mishaps = []*action{
	{3, (*world).loseFile}, {2, (*world).damageFile}, {1, (*world).moveFile}, {2, (*world).restoreFile},
	{1, (*world).removePartition}, {2, (*world).restorePartition}, {1, (*world).stray},
	{1, (*world).loseTable}, {3, (*world).restoreTable}, {1, (*world).damageRecords},
	{3, (*world).loseState}, {3, (*world).restoreState}, {2, (*world).damageDatabase}, {1, (*world).damageSpool},
	{1, (*world).moveEverything},
}

// A backup has the table and the state as they were at some moment, and what each then knew.
type backup struct {
	dir          string
	state, table knowledge
}

func (w *world) backUp(*rand.Rand) string {
	b := backup{filepath.Join(w.root, fmt.Sprint("backup ", len(w.backups))), maps.Clone(w.state), maps.Clone(w.table)}
	if w.happened["database just lost"] {
		clear(b.state)
	}
	copyTree(b.dir+"/table", w.path("table"))
	copyTree(b.dir+"/state", w.path("state"))
	w.backups = append(w.backups, b)
	return "make " + path.Base(b.dir)
}

func (w *world) withBackup(r *rand.Rand, do func(backup) string) string {
	if len(w.backups) == 0 {
		return ""
	}
	b := pick(r, w.backups...)
	if what := do(b); what != "" {
		return what + " from " + path.Base(b.dir)
	}
	return ""
}

// harmTable does something to the table. From then on only what is still in its files counts.
func (w *world) harmTable(kind string, harm func() string) string {
	what := harm()
	if what == "" {
		return ""
	}
	w.happened["table"], w.happened[kind] = true, true
	for _, p := range w.parts {
		p.safe, p.proved = false, false
	}
	if w.happened["database just lost"] {
		clear(w.state)
	}
	clear(w.floor)
	if w.doubtDeletions(); kind == "rollback" {
		clear(w.gone)
	}
	w.raiseFloor(w.rows())
	w.shaken()
	return what
}

// listFiles has the files that a query would read, though an Iceberg table's may be gone.
func listFiles(table string) []feedtest.File {
	files, err := feedtest.ListTable(local.Dir(table))
	demand(err == nil, "a table's metadata can be read", "%v", err)
	return files
}

func dataFiles(table string) (names []string) {
	for _, f := range listFiles(table) {
		if path.Ext(f.Path) == ".parquet" && exists(path.Join(table, f.Path)) {
			names = append(names, f.Path)
		}
	}
	return names
}

// withFile harms one of a table's files, if it has any.
func (w *world) withFile(r *rand.Rand, table, kind string, harm func(name string) string) string {
	return w.harmTable(kind, func() string {
		files := dataFiles(table)
		if kind != "file" { // baler knows only its own files again
			files = slices.DeleteFunc(files, func(name string) bool { return !strings.HasPrefix(path.Base(name), "part-") })
		}
		if len(files) == 0 {
			return ""
		}
		// Names are partly random, so the choice goes by what the files hold.
		notes := func(name string) string { return path.Dir(name) + fmt.Sprint(readFile(table, name)) }
		slices.SortFunc(files, func(a, b string) int { return bytes.Compare([]byte(notes(a)), []byte(notes(b))) })
		name := pick(r, files...)
		return fmt.Sprint(harm(name), " ", path.Dir(name))
	})
}

func (w *world) loseFile(r *rand.Rand) string {
	return w.withFile(r, w.path("table"), "file", func(name string) string {
		defer func() { must(os.Remove(w.path("table", name))) }()
		return fmt.Sprint("delete the file with ", w.copiesIn(name), " in")
	})
}

// damageFile cuts a file short, or flips a bit in a page. The file's time may not tell.
func (w *world) damageFile(r *rand.Rand) string {
	return w.withFile(r, w.path("table"), "file", func(name string) string {
		what := fmt.Sprint("damage the file with ", w.copiesIn(name), " in")
		if live := liveFile(w.path("table"), name); !strings.HasPrefix(path.Base(name), "part-") || live.Deleted != "" {
			must(os.Remove(w.path("table", name))) // as the manual says of damage that only a person can judge
			return "remove, as if it were damaged, " + what[len("damage "):]
		}
		name = w.path("table", name)
		info, _ := os.Stat(name)
		content, _ := os.ReadFile(name)
		if file, err := parquet.OpenFile(bytes.NewReader(content), info.Size()); err != nil || r.IntN(3) == 0 {
			content = content[:len(content)/2]
		} else {
			content[file.Metadata().RowGroups[0].Columns[1+r.IntN(3)].FileOffset-1]++
		}
		must(os.WriteFile(name, content, 0o644))
		if r.IntN(2) == 0 {
			must(os.Chtimes(name, info.ModTime(), info.ModTime()))
		} else {
			must(os.Chtimes(name, info.ModTime(), info.ModTime().Add(time.Second)))
			w.touched = append(w.touched, path.Base(name))
		}
		return what
	})
}

func (w *world) partitionDir(r *rand.Rand) string {
	return schema.Layout{Daily: w.layout == "daily"}.Dir(feedtest.Start + schema.Hour(r.IntN(hours)))
}

func (w *world) moveFile(r *rand.Rand) string {
	return w.withFile(r, w.path("table"), "move", func(name string) string {
		to := path.Join(w.partitionDir(r), path.Base(name))
		must(os.MkdirAll(w.path("table", path.Dir(to)), 0o755))
		must(os.Rename(w.path("table", name), w.path("table", to)))
		return "move to " + path.Dir(to) + " a file of"
	})
}

// sameTable is false for a backup of a table that has since been deleted with its state.
func (w *world) sameTable(b backup) bool {
	then, _ := os.ReadFile(b.dir + "/table/.baler/table.json")
	now, _ := os.ReadFile(w.path("table/.baler/table.json"))
	return len(now) > 0 && bytes.Equal(then, now)
}

// anotherTable is true only if there is a table, and the backup has a different one.
func (w *world) anotherTable(b backup) bool {
	return exists(w.path("table/.baler/table.json")) && exists(b.dir+"/table/.baler/table.json") && !w.sameTable(b)
}

func (w *world) restoreFile(r *rand.Rand) string {
	return w.withBackup(r, func(b backup) string {
		if !w.sameTable(b) {
			return ""
		}
		return w.withFile(r, b.dir+"/table", "stranger", func(name string) string {
			copyTree(w.path("table", name), path.Join(b.dir, "table", name))
			return fmt.Sprint("restore the file with ", w.copiesIn(name), " in")
		})
	})
}

func (w *world) restorePartition(r *rand.Rand) string {
	return w.withBackup(r, func(b backup) string {
		if !w.sameTable(b) {
			return ""
		}
		return w.withFile(r, b.dir+"/table", "stranger", func(name string) string {
			copyTree(w.path("table", path.Dir(name)), path.Join(b.dir, "table", path.Dir(name)))
			return "restore"
		})
	})
}

func (w *world) removePartition(r *rand.Rand) string {
	return w.withFile(r, w.path("table"), "removal", func(name string) string {
		must(os.RemoveAll(w.path("table", path.Dir(name))))
		for _, p := range w.parts { // the partition stays away until a replay, and retries may go ahead meanwhile
			p.wasMissing = p.wasMissing || p.offered && w.settings.winner == "first"
		}
		return "remove"
	})
}

func (w *world) strays() []string {
	return slices.Concat(glob(w.path("table"), "dt=*/notes.txt"), glob(w.path("table"), "dt=*/hour=*/notes.txt"))
}

func (w *world) removeStrays() {
	for _, name := range w.strays() {
		must(os.Remove(w.path("table", name)))
	}
}

// stray puts a foreign file in a partition, or takes it away again.
func (w *world) stray(r *rand.Rand) string {
	if len(w.strays()) > 0 {
		w.removeStrays()
		return "remove the stray file"
	}
	dir := w.partitionDir(r)
	if !exists(w.path("table", dir)) || !exists(w.path("table/.baler/table.json")) {
		return ""
	}
	must(os.WriteFile(w.path("table", dir, "notes.txt"), []byte("hello"), 0o644))
	return "put a stray file in " + dir
}

func (w *world) loseTable(*rand.Rand) string {
	return w.harmTable("rollback", func() string {
		must(os.RemoveAll(w.path("table")))
		w.table = knowledge{}
		return "delete the table"
	})
}

func (w *world) restoreTable(r *rand.Rand) string {
	return w.withBackup(r, func(b backup) string {
		return w.harmTable("rollback", func() string {
			if w.anotherTable(b) {
				clear(w.state) // it forgets the table whose place this one takes
			}
			copyTree(w.path("table"), b.dir+"/table")
			w.table = maps.Clone(b.table)
			return "restore the table"
		})
	})
}

// damageRecords cuts short one of the table's own records: of what a day holds, or of rejects.
func (w *world) damageRecords(r *rand.Rand) string {
	names := glob(w.path("table"), ".baler/*/*.gz")
	if len(names) == 0 {
		return ""
	}
	name := pick(r, names...)
	info, _ := os.Stat(w.path("table", name))
	must(os.Truncate(w.path("table", name), max(0, info.Size()-5)))
	if w.happened["record"] = true; path.Dir(name) == ".baler/holdings" {
		if w.table = (knowledge{}); w.happened["database just lost"] {
			clear(w.state)
		}
	}
	w.shaken()
	return "damage " + name
}

// harmState stops baler and does something to its state. What is not in the table is no longer safe.
func (w *world) harmState(knows knowledge) {
	w.stop()
	w.happened["state"], w.happened["database just lost"], w.state = true, false, knows
	for _, p := range w.parts {
		p.safe, p.proved = p.safe && w.table[p], false
	}
	w.shaken()
}

func (w *world) loseState(*rand.Rand) string {
	w.harmState(knowledge{})
	must(os.RemoveAll(w.path("state")))
	return "delete the state"
}

func (w *world) restoreState(r *rand.Rand) string {
	return w.withBackup(r, func(b backup) string {
		if w.anotherTable(b) {
			b.state = knowledge{} // it knows nothing of the table that has taken the place of its own
		}
		w.harmState(maps.Clone(b.state))
		copyTree(w.path("state"), b.dir+"/state")
		return "restore the state"
	})
}

// damageDatabase leaves the spool, so whatever was safe stays so.
func (w *world) damageDatabase(r *rand.Rand) string {
	w.stop()
	for _, name := range glob(w.path("state"), "*/state.db") {
		if r.IntN(2) == 0 {
			must(os.Remove(w.path("state", name)))
		} else {
			must(os.Truncate(w.path("state", name), 100))
		}
	}
	w.happened["state"], w.happened["database just lost"], w.happened["salvage"] = true, true, true
	maps.DeleteFunc(w.state, func(p *part, _ bool) bool { return !p.safe || w.happened["record"] && !w.table[p] })
	w.shaken()
	return "lose state.db"
}

// damageSpool leaves the database, which still knows what the rows were.
func (w *world) damageSpool(r *rand.Rand) string {
	names := glob(w.path("state"), "*/spool/*")
	if len(names) == 0 {
		return ""
	}
	if w.happened["database just lost"] {
		clear(w.state)
	}
	lost := w.happened["database just lost"]
	w.harmState(w.state)
	w.happened["database just lost"] = lost
	cut := r.IntN(2) == 0
	for _, name := range names {
		content, _ := os.ReadFile(w.path("state", name))
		if cut {
			content = content[:len(content)/8]
		} else {
			clear(content[len(content)/8:])
		}
		must(os.WriteFile(w.path("state", name), content, 0o600))
	}
	return "damage the spool"
}

func (w *world) moveEverything(*rand.Rand) string {
	w.stop()
	to := filepath.Join(w.root, fmt.Sprint("home ", w.now))
	must(os.Rename(w.home, to))
	w.home = to
	w.configure()
	return "move landing area, table and state"
}
