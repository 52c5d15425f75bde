package config

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

// A TimeFormat says how a column spells its timestamps or dates: as a pattern in Hive's letters,
// such as dd/MM/yyyy HH:mm, or as a count since 1970, such as epoch_millis.
type TimeFormat struct {
	Text string
	// Layout is the pattern as package time spells it.
	Layout string
	// Unit is what a count counts.
	Unit time.Duration
}

var (
	epochUnits = map[string]time.Duration{
		"epoch_seconds": time.Second, "epoch_millis": time.Millisecond,
		"epoch_micros": time.Microsecond, "epoch_nanos": time.Nanosecond,
	}
	patternPart = regexp.MustCompile(`'[^']*'|[.,]S+|_dd?|y+|M+|d+|E+|H+|h+|m+|s+|X+|Z+|[[:alnum:]']`)
	layoutParts = map[string]string{
		"yyyy": "2006", "yy": "06", "MMMM": "January", "MMM": "Jan", "MM": "1", "M": "1",
		"dd": "2", "d": "2", "_dd": "_02", "_d": "_02", "EEEE": "Monday", "EEE": "Mon",
		"HH": "15", "H": "15", "hh": "3", "h": "3", "a": "PM", "mm": "04", "m": "4", "ss": "05", "s": "5",
		"XXX": "Z07:00", "XX": "Z0700", "X": "Z07", "Z": "Z0700", "T": "T",
	}
)

// UnmarshalText reads a format.
func (f *TimeFormat) UnmarshalText(text []byte) error {
	*f = TimeFormat{Text: string(text), Unit: epochUnits[string(text)]}
	if f.Unit != 0 {
		return nil
	}
	known := true
	f.Layout = patternPart.ReplaceAllStringFunc(f.Text, func(part string) string {
		switch {
		case len(part) > 1 && part[0] == '\'':
			return part[1 : len(part)-1]
		case part[0] == '.' || part[0] == ',':
			return ".999999999"
		}
		known = known && layoutParts[part] != ""
		return layoutParts[part]
	})
	// A pattern that loses the day, or has hh without a, would misread in silence.
	probe := time.Date(2026, 11, 23, 17, 0, 0, 0, time.UTC)
	back, err := time.Parse(f.Layout, probe.Format(f.Layout))
	dateOnly := !strings.ContainsAny(f.Text, "Hh") && back.Equal(probe.Truncate(24*time.Hour))
	if !known || err != nil || !back.Equal(probe) && !dateOnly {
		return fmt.Errorf("%q is neither a whole pattern, such as dd/MM/yyyy HH:mm:ss or M/d/yy h:mm a, "+
			"nor epoch_seconds, epoch_millis, epoch_micros or epoch_nanos", text)
	}
	return nil
}
