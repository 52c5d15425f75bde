package monitor

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/baler/baler/internal/schema"
)

const gridDays = 14

// A gridRow is a day of partitions.
type gridRow struct {
	Date, Files, Mean string
	Cells             []cell
}

// A cell is a partition. Its mark tells what its colour does, for those who cannot see that.
type cell struct{ Health, Mark, Title string }

// Grid returns the latest days, newest first.
func (p *feedPage) Grid() (rows []gridRow) {
	layout := schema.Layout{Daily: p.State.Daily}
	for _, d := range slices.Backward(p.days[max(0, len(p.days)-gridDays):]) {
		row := gridRow{Date: d.start.In(time.UTC).Format("Mon 2 Jan")}
		if d.files > 0 {
			row.Files, row.Mean = number(d.files), size(d.meanSize())
		}
		for h := schema.Hour(0); h < 24; h += layout.Step() {
			c := cell{Title: layout.Dir(d.start+h) + "\n" + d.hours[h].describe()}
			c.Health, c.Mark = d.hours[h].health(smallFile(p.cfg))
			if c.Health == "empty" && d.start+h > schema.HourOf(p.now) {
				c = cell{Health: "future"}
			}
			row.Cells = append(row.Cells, c)
		}
		rows = append(rows, row)
	}
	return rows
}

func (t tally) health(small int64) (health, mark string) {
	switch {
	case t.lost > 0:
		return "lost", "×"
	case t.files > t.fewest:
		return "split", number(t.files)
	case t.unannounced > 0:
		return "unregistered", "?"
	case t.waiting > 0:
		return "filling", "…"
	case t.files == 0:
		return "empty", ""
	case t.bytes < small:
		return "thin", ""
	case t.files == 1:
		return "right", ""
	default:
		return "right", number(t.files)
	}
}

func (t tally) describe() string {
	lines := []string{fmt.Sprintf("%s in, %s out (%s)", count(t.drops, "drop"), count(t.files, "file"), size(t.bytes))}
	for _, part := range []struct {
		n    int
		text string
	}{
		{t.events, count(t.events, "event") + ", " + percent(t.duplicateShare()) + " duplicates"},
		{t.waiting, count(t.waiting, "row") + " buffered"},
		{t.files - t.fewest, count(t.fewest, "file") + " would do"},
		{t.unannounced, "not registered yet"},
		{t.lost, count(t.lost, "event") + " lost"},
	} {
		if part.n > 0 {
			lines = append(lines, part.text)
		}
	}
	return strings.Join(lines, "\n")
}
