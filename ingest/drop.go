// Package ingest turns a landing area into typed rows. A Landing finds the drops and tells when
// they are complete; a Reader decodes them.
//
// Another program than baler starts with [NewDecoder], and needs neither of those.
package ingest

import (
	"cmp"
	"path"
	"strings"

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
	schema.Folder
}

var landingRoot = placeOf(".")

func placeOf(folder string) place { return place{path.Clean(folder), schema.FolderAt(folder)} }

func (p place) child(name string) place { return place{path.Join(p.path, name), p.Child(name)} }

// compare gives the read order, in which a folder comes before all that it holds.
func (p place) compare(other place) int {
	return cmp.Or(
		cmp.Compare(p.Period.From, other.Period.From),
		cmp.Compare(other.Period.To, p.Period.To),
		strings.Compare(p.path, other.path),
	)
}

func (p place) drop(file storage.Entry) Drop {
	d := Drop{Path: path.Join(p.path, file.Name), Entry: file}
	if p.Dated() {
		d.Period, d.Dated = p.Period, true
	}
	return d
}
