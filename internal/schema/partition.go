package schema

import (
	"fmt"
	"math"
	"time"
)

// An Hour is an hour on the feed's wall calendar, counted from 1970-01-01 00h. It names a
// partition; a daily partition is named by its first hour.
type Hour int32

const hourLayout = "2006-01-02T15"

// HourOf returns the hour that t shows in its own location.
func HourOf(t time.Time) Hour {
	_, offset := t.Zone()
	return Hour(floorDiv(t.Unix()+int64(offset), 3600))
}

// Day returns the first hour of h's day.
func (h Hour) Day() Hour { return Hour(floorDiv(int64(h), 24) * 24) }

// Date returns the value of dt: "2026-03-01".
func (h Hour) Date() string { return h.calendar().Format(time.DateOnly) }

// Clock returns the value of hour: "07".
func (h Hour) Clock() string { return h.calendar().Format("15") }

// In returns the instant at which h starts in a zone or, if the clocks skip it, at which they do.
func (h Hour) In(zone *time.Location) time.Time {
	start := time.Date(1970, 1, 1, int(h), 0, 0, 0, zone)
	if HourOf(start) < h {
		_, start = start.ZoneBounds()
	}
	return start
}

func (h Hour) calendar() time.Time { return time.Unix(int64(h)*3600, 0).UTC() }

func (h Hour) String() string { return h.calendar().Format(hourLayout) }

// MarshalText returns "2026-03-01T07".
func (h Hour) MarshalText() ([]byte, error) { return []byte(h.String()), nil }

// UnmarshalText is the reverse of MarshalText.
func (h *Hour) UnmarshalText(text []byte) error {
	t, err := time.Parse(hourLayout, string(text))
	*h = HourOf(t)
	return err
}

// A Range is the hours from From to To, both included.
type Range struct {
	From Hour `json:"from"`
	To   Hour `json:"to"`
}

// Always is the range of years 1 to 9999, which holds every partition.
var Always = Range{
	HourOf(time.Date(1, 1, 1, 0, 0, 0, 0, time.UTC)),
	HourOf(time.Date(9999, 12, 31, 23, 0, 0, 0, time.UTC)),
}

// Never is the empty range.
var Never = Range{Always.To, Always.From}

// ParseRange reads two bounds, each a day ("2026-03-01"), an hour ("2026-03-01T07") or empty.
func ParseRange(from, to string) (Range, error) {
	first, err := parseBound(from)
	if err != nil {
		return Range{}, err
	}
	last, err := parseBound(to)
	if err == nil && first.From > last.To {
		err = fmt.Errorf("the range from %s to %s ends before it starts", from, to)
	}
	return Range{first.From, last.To}, err
}

func parseBound(text string) (Range, error) {
	if text == "" {
		return Always, nil
	}
	if t, err := time.Parse(time.DateOnly, text); err == nil {
		return Range{HourOf(t), HourOf(t) + 23}, nil
	}
	for _, layout := range []string{hourLayout, "2006-01-02 15", "2006-01-02/15"} {
		if t, err := time.Parse(layout, text); err == nil {
			return Range{HourOf(t), HourOf(t)}, nil
		}
	}
	return Range{}, fmt.Errorf("%q is neither a day (2026-03-01) nor an hour (2026-03-01T07)", text)
}

// Flags returns the --from and --to that name the range, as days if it is of whole days.
func (r Range) Flags() string {
	if r.From == r.From.Day() && r.To == r.To.Day()+23 {
		return "--from " + r.From.Date() + " --to " + r.To.Date()
	}
	return "--from " + r.From.String() + " --to " + r.To.String()
}

// Has reports whether h is in the range.
func (r Range) Has(h Hour) bool { return r.From <= h && h <= r.To }

// Overlaps reports whether two ranges share an hour.
func (r Range) Overlaps(other Range) bool { return r.From <= other.To && other.From <= r.To }

// FewDays reports whether it costs less to look for each day of the range than to list all that there are.
func (r Range) FewDays() bool { return r.To-r.From < 8*24 }

// A Layout says how a table is partitioned.
type Layout struct {
	// Daily is true for [dt] and false for [dt, hour].
	Daily bool
	Zone  *time.Location
}

// Step is the number of hours from one partition to the next.
func (l Layout) Step() Hour {
	if l.Daily {
		return 24
	}
	return 1
}

// Partition returns the partition that holds an hour.
func (l Layout) Partition(h Hour) Hour {
	if l.Daily {
		return h.Day()
	}
	return h
}

// Dir returns a partition's folder in the table.
func (l Layout) Dir(p Hour) string {
	if l.Daily {
		return "dt=" + p.Date()
	}
	return "dt=" + p.Date() + "/hour=" + p.Clock()
}

// End returns the instant at which a partition's period is over.
func (l Layout) End(p Hour) time.Time { return (p + l.Step()).In(l.Zone) }

// Around returns the partitions within window of p, rounded up to whole partitions. Across a
// daylight-saving change it takes the wider of the calendar's and the clock's answer.
func (l Layout) Around(p Hour, window time.Duration) Range {
	reach := Hour(math.Ceil(window.Hours()/float64(l.Step()))) * l.Step()
	span := time.Duration(reach) * time.Hour
	return Range{
		min(p-reach, l.Partition(HourOf(p.In(l.Zone).Add(-span)))),
		max(p+reach, l.Partition(HourOf(l.End(p).Add(span-1)))),
	}
}

// Whole returns the hours of every partition that a range touches.
func (l Layout) Whole(r Range) Range {
	return Range{max(l.Partition(r.From), Always.From), min(l.Partition(r.To)+l.Step()-1, Always.To)}
}

// Widened returns the hours of every partition that is Around one of a range's.
func (l Layout) Widened(r Range, by time.Duration) Range {
	return l.Whole(Range{l.Around(l.Partition(r.From), by).From, l.Around(l.Partition(r.To), by).To})
}
