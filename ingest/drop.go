// Package ingest turns a landing area into typed rows. A Landing finds the drops and tells when
// they are complete; a Reader decodes them.
package ingest

import (
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
)

// A Drop is one input file.
type Drop struct {
	// Path is relative to the landing area.
	Path string
	storage.Entry
	// Period is the hour that the drop's dt= and hour= folders name, or the day of a bare dt=.
	Period schema.Range
	// Dated is false, and Period means nothing, outside a dt= folder or under a malformed one.
	Dated bool
}

// DropAt returns what a path alone tells of a drop: its Path, Period and Dated.
func DropAt(name string) Drop {
	return placeOf(path.Dir(name)).drop(storage.Entry{Name: path.Base(name)})
}

// A place is a folder of the landing area, with what its path says about time.
type place struct {
	path   string
	period schema.Range
	level  level
}

type level uint8

const (
	undated   level = iota // no dt= so far
	malformed              // under a dt= that is no date, or an hour= that is no hour
	daily                  // under a dt=
	hourly                 // under a dt= and an hour=
)

func placeOf(folder string) place {
	p := place{path: "."}
	for name := range strings.SplitSeq(folder, "/") {
		p = p.child(name)
	}
	return p
}

func (p place) child(name string) place {
	p.path = path.Join(p.path, name)
	key, value, isPair := strings.Cut(name, "=")
	switch {
	case isPair && p.level == undated && strings.EqualFold(key, "dt"):
		day, err := time.Parse(time.DateOnly, value)
		first := schema.HourOf(day)
		if err != nil || !schema.Always.Has(first) {
			return place{path: p.path, level: malformed}
		}
		p.period, p.level = schema.Range{From: first, To: first + 23}, daily
	case isPair && p.level == daily && strings.EqualFold(key, "hour"):
		clock, err := strconv.ParseUint(value, 10, 8)
		if err != nil || clock > 23 {
			return place{path: p.path, level: malformed}
		}
		hour := p.period.From + schema.Hour(clock)
		p.period, p.level = schema.Range{From: hour, To: hour}, hourly
	}
	return p
}

func (p place) dated() bool { return p.level >= daily }

func (p place) drop(file storage.Entry) Drop {
	return Drop{Path: path.Join(p.path, file.Name), Entry: file, Period: p.period, Dated: p.dated()}
}
