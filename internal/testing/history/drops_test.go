package history

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/baler/baler/ingest"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/testing/feedtest"
)

const (
	// Copies land in a few hours across midnight, all within the window of one another.
	hours = 4
	// farHour is beyond that window. A drop there makes the index let go of the others.
	farHour = 100
	keys    = 10
)

var dropActions = []*action{{2, (*world).grow}, {2, (*world).rename}, {5, (*world).deleteDrop}, {3, (*world).putBack}, {1, (*world).landFarAway}}

func (w *world) land(r *rand.Rand) string { return w.landIn(r, r.IntN(hours)) }

func (w *world) landFarAway(r *rand.Rand) string {
	w.clock.Advance(farHour * time.Hour)
	w.happened["expiry"] = true
	return w.landIn(r, farHour)
}

func (w *world) landIn(r *rand.Rand, hour int) string {
	d := &drop{path: w.newPath(r, hour), present: true}
	w.drops = append(w.drops, d)
	return "land " + w.addPart(r, d, hour)
}

// newPath has a random name, so that the order of names is not that of landing.
func (w *world) newPath(r *rand.Rand, hour int) string {
	name := fmt.Sprintf("%c%d.csv", 'a'+r.IntN(26), w.now)
	if w.layout == "undated" {
		return name
	}
	return feedtest.NewDrop(hour, name).Path()
}

// addPart appends some rows to a drop. Few keys and fewer ranks make retries and ties common.
func (w *world) addPart(r *rand.Rand, d *drop, hour int) string {
	p := &part{drop: d, latest: never}
	for range 1 + r.IntN(5) {
		c := &eventCopy{key: fmt.Sprint("k", r.IntN(keys)), note: fmt.Sprint("n", len(w.notes)), rank: r.IntN(3), part: p, row: len(w.notes)}
		own := r.IntN(hours)
		if hour == farHour {
			c.key, own = "far"+c.key, farHour
		}
		c.landed = feedtest.Start + schema.Hour(hour)
		switch w.layout {
		case "undated":
			c.rank, c.landed = own*3600, feedtest.Start+schema.Hour(own)
		case "partition_from":
			c.landed = feedtest.Start + schema.Hour(own)
		}
		at := func(seconds int) string {
			return feedtest.Start.In(time.UTC).Add(time.Duration(seconds) * time.Second).Format(time.DateTime)
		}
		p.text += fmt.Sprintf("%s,%s,%s,%s\n", c.key, at(c.rank), at(own*3600), c.note)
		p.copies, w.notes[c.note] = append(p.copies, c), c
	}
	if r.IntN(6) == 0 {
		p.rejects = []string{fmt.Sprintf("bad%d,never,,", len(w.notes))}
		p.text += p.rejects[0] + "\n"
	}
	d.parts, w.parts = append(d.parts, p), append(w.parts, p)
	w.write(d)
	return fmt.Sprint(d.path, " ", p.copies, " ", p.rejects)
}

func (w *world) write(d *drop) {
	text := "event_id,ingestion_ts,event_ts,note\n"
	for _, p := range d.parts {
		text += p.text
	}
	name := w.path("landing", d.path)
	must(os.MkdirAll(filepath.Dir(name), 0o755))
	must(os.WriteFile(name, []byte(text), 0o644))
	w.touchFolders(d)
}

// touchFolders gives a drop's folders a new time, which the file system's coarse clock may not.
func (w *world) touchFolders(d *drop) {
	w.writes++
	for dir, at := path.Dir(d.path), time.Now().Add(time.Duration(w.writes)*time.Second); dir != "."; dir = path.Dir(dir) {
		_ = os.Chtimes(w.path("landing", dir), at, at)
	}
}

// withDrop does something to one of the wanted drops, if there are any.
func (w *world) withDrop(r *rand.Rand, wanted func(*drop) bool, do func(*drop) string) string {
	drops := w.dropsWhere(wanted)
	if len(drops) == 0 {
		return ""
	}
	defer w.shaken()
	return do(pick(r, drops...))
}

func (d *drop) far() bool { return strings.HasPrefix(d.parts[0].copies[0].key, "far") }

func (w *world) grow(r *rand.Rand) string {
	return w.withDrop(r, func(d *drop) bool { return d.present && !d.relocated && !d.far() }, func(d *drop) string {
		return "grow " + w.addPart(r, d, int(ingest.DropAt(d.path).Period.From-feedtest.Start))
	})
}

// rename may also move a drop to another hour, where its rows land if they are read anew.
func (w *world) rename(r *rand.Rand) string {
	return w.withDrop(r, func(d *drop) bool { return d.present && !d.far() }, func(d *drop) string {
		from := d.path
		w.remove(d)
		d.path, d.present = w.newPath(r, r.IntN(hours)), true
		d.renamed = true
		w.write(d)
		return fmt.Sprint("rename ", from, " to ", d.path)
	})
}

func (w *world) remove(d *drop) {
	must(os.Remove(w.path("landing", d.path)))
	w.touchFolders(d)
	d.present, d.relocated = false, true
}

func (w *world) deleteDrop(r *rand.Rand) string {
	return w.withDrop(r, func(d *drop) bool { return d.present }, func(d *drop) string {
		w.remove(d)
		return "delete " + d.path
	})
}

func (w *world) putBack(r *rand.Rand) string {
	return w.withDrop(r, func(d *drop) bool { return !d.present }, func(d *drop) string {
		d.present, d.cameBack = true, true
		w.write(d)
		return "put back " + d.path
	})
}

// landed returns the drops that a command for a range reads, in its order.
func (w *world) landed(within schema.Range) []*drop {
	drops := w.dropsWhere(func(d *drop) bool {
		at := ingest.DropAt(d.path)
		return d.present && (within == schema.Always || at.Dated && within.Overlaps(at.Period))
	})
	slices.SortFunc(drops, func(a, b *drop) int { return strings.Compare(a.path, b.path) })
	return drops
}
