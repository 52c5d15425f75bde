package schema

import (
	"strconv"
	"strings"
	"time"
)

// A Folder is what a path says about time, by its dt= and hour= parts.
type Folder struct {
	// Period holds that of every folder below. Outside dt= folders it is Always.
	Period Range
	level  folderLevel
}

type folderLevel uint8

const (
	aboveDays folderLevel = iota
	misnamed
	inDay
	inHour
)

// FolderAt reads a path such as "dt=2026-03-01/hour=7".
func FolderAt(dir string) Folder {
	f := Folder{Period: Always}
	for name := range strings.SplitSeq(dir, "/") {
		f = f.Child(name)
	}
	return f
}

// Child returns the folder of a name within f.
func (f Folder) Child(name string) Folder {
	key, value, isPair := strings.Cut(name, "=")
	switch {
	case isPair && f.level == aboveDays && strings.EqualFold(key, "dt"):
		f.level = misnamed
		day, err := time.Parse(time.DateOnly, value)
		if first := HourOf(day); err == nil && Always.Has(first) {
			f = Folder{Range{first, first + 23}, inDay}
		}
	case isPair && f.level == inDay && strings.EqualFold(key, "hour"):
		f.level = misnamed
		if clock, err := strconv.ParseUint(value, 10, 8); err == nil && clock < 24 {
			hour := f.Period.From + Hour(clock)
			f = Folder{Range{hour, hour}, inHour}
		}
	}
	return f
}

// Dated reports whether the path names a day or an hour.
func (f Folder) Dated() bool { return f.level >= inDay }

// Misnamed reports whether the path has a dt= that is no date, or an hour= that is no hour.
func (f Folder) Misnamed() bool { return f.level == misnamed }
