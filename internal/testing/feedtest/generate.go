package feedtest

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/baler/baler/internal/schema"
)

// A Shape says what drops to generate. The same shape always gives the same drops.
type Shape struct {
	Seed uint64
	// Drops are spread over Hours from Start, and have from half to one and a half times Rows rows.
	Drops, Hours, Rows int
	// Reach is the most hours between two copies of an event, by folder and by event_ts.
	Reach int
	// Retries is the share of rows that are later copies: identical, tied, newer or stale.
	Retries float64
	// Rejects is the share of rows that have no event_id.
	Rejects float64
	// Late is the share of drops that land in an earlier hour, and Resent of those that are sent again whole.
	Late, Resent float64
	// Regions, if over 1, has events share an event_id, so that the key must be [event_id, region].
	Regions int
}

// Usual is a small feed across midnight that has some of everything but rejects.
func Usual(seed uint64) Shape {
	return Shape{Seed: seed, Drops: 12, Hours: 4, Rows: 40, Reach: 4, Retries: 0.25, Late: 0.15, Resent: 0.1}
}

type generator struct {
	Shape
	*rand.Rand
	events []*sent
}

// sent is an event's first and last copy, and the hours that its copies have landed in.
type sent struct {
	first, last Row
	landed      schema.Range
}

// Generate returns drops in the order of their arrival.
func Generate(shape Shape) (drops []Drop) {
	g := &generator{Shape: shape, Rand: rand.New(rand.NewPCG(shape.Seed, 0))}
	for i := range g.Drops {
		hour := i * g.Hours / g.Drops
		if g.Float64() < g.Late {
			hour = g.IntN(hour + 1)
		}
		drop := NewDrop(hour, fmt.Sprintf("%05d.csv", i))
		if i > 0 && g.Float64() < g.Resent {
			drop.Hour, drop.Rows = drops[i-1].Hour, drops[i-1].Rows
		} else {
			for range g.Rows/2 + g.IntN(g.Rows+1) {
				drop.Rows = append(drop.Rows, g.row(drop.Hour))
			}
		}
		drops = append(drops, drop)
	}
	return drops
}

func (g *generator) row(hour schema.Hour) Row {
	for try := 0; try < 8 && len(g.events) > 0 && (try > 0 || g.Float64() < g.Retries); try++ {
		e := g.events[len(g.events)-1-g.IntN(1+g.IntN(len(g.events)))]
		if landed := (schema.Range{From: min(e.landed.From, hour), To: max(e.landed.To, hour)}); int(landed.To-landed.From) <= g.Reach {
			e.landed, e.last = landed, g.retry(e)
			return e.last
		}
	}
	n, regions, at := len(g.events), max(g.Regions, 1), hour.In(time.UTC).Add(time.Duration(g.IntN(3600))*time.Second)
	row := g.revalue(Row{
		"event_id": fmt.Sprintf("e%06d", n/regions), "region": fmt.Sprintf("r%d", n%regions),
		"ingestion_ts": at.Format(TimeLayout), "event_ts": at.Add(-time.Duration(g.IntN(20)) * time.Minute).Format(TimeLayout),
	})
	if g.Float64() < g.Rejects {
		return row.With("event_id", "")
	}
	g.events = append(g.events, &sent{row, row, schema.Range{From: hour, To: hour}})
	return row
}

func (g *generator) retry(e *sent) Row {
	shift := func(row, from Row, column string, by time.Duration) Row {
		at, _ := time.Parse(TimeLayout, from[column])
		return row.With(column, at.Add(by).Format(TimeLayout))
	}
	switch g.IntN(6) {
	case 0:
		return e.last
	case 1:
		return g.revalue(e.last)
	case 2:
		return shift(g.revalue(e.last), e.last, "ingestion_ts", -time.Millisecond)
	case 3:
		return shift(g.revalue(e.last), e.first, "event_ts", time.Duration(g.IntN(g.Reach+1))*time.Hour)
	default:
		return shift(g.revalue(e.last), e.last, "ingestion_ts", time.Duration(1+g.IntN(90))*time.Second)
	}
}

func (g *generator) revalue(row Row) Row {
	row = row.With("amount", fmt.Sprintf("%d.%02d", g.IntN(2000)-100, g.IntN(100)))
	if row["note"] = fmt.Sprintf("%016x", g.Uint64()); g.IntN(10) == 0 {
		delete(row, "amount")
	}
	return row
}
