// Package ingest turns a landing area into typed rows. A Landing finds the drops and tells when
// they are complete; a Reader decodes them.
//
// Another program than baler starts with [NewDecoder], and needs neither of those.
package ingest

import (
	"cmp"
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
	path string
	// period holds that of every folder below. Outside dt= folders it is schema.Always.
	period schema.Range
	level  placeLevel
}

type placeLevel uint8

const (
	aboveDays placeLevel = iota
	misnamed             // under a dt= that is no date, or an hour= that is no hour
	inDay
	inHour
)

var landingRoot = place{path: ".", period: schema.Always}

func placeOf(folder string) place {
	p := landingRoot
	for name := range strings.SplitSeq(folder, "/") {
		p = p.child(name)
	}
	return p
}

func (p place) child(name string) place {
	p.path = path.Join(p.path, name)
	key, value, isPair := strings.Cut(name, "=")
	switch {
	case isPair && p.level == aboveDays && strings.EqualFold(key, "dt"):
		p.level = misnamed
		day, err := time.Parse(time.DateOnly, value)
		if first := schema.HourOf(day); err == nil && schema.Always.Has(first) {
			p.period, p.level = schema.Range{From: first, To: first + 23}, inDay
		}
	case isPair && p.level == inDay && strings.EqualFold(key, "hour"):
		p.level = misnamed
		if clock, err := strconv.ParseUint(value, 10, 8); err == nil && clock < 24 {
			hour := p.period.From + schema.Hour(clock)
			p.period, p.level = schema.Range{From: hour, To: hour}, inHour
		}
	}
	return p
}

func (p place) dated() bool { return p.level >= inDay }

// compare gives the read order, in which a folder comes before all that it holds.
func (p place) compare(other place) int {
	return cmp.Or(
		cmp.Compare(p.period.From, other.period.From),
		cmp.Compare(other.period.To, p.period.To),
		strings.Compare(p.path, other.path),
	)
}

func (p place) drop(file storage.Entry) Drop {
	d := Drop{Path: path.Join(p.path, file.Name), Entry: file}
	if p.dated() {
		d.Period, d.Dated = p.period, true
	}
	return d
}
