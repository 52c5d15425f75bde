package config

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// A Size is a number of bytes, written as "200MB" (10^6) or "128MiB" (2^20).
type Size int64

// UnmarshalText reads a size. The unit is required, since "200" is never meant as bytes.
func (s *Size) UnmarshalText(text []byte) error {
	n, err := humanize.ParseBytes(string(text))
	if err != nil || n > math.MaxInt64/4 || strings.Contains(string(text), ",") ||
		n > 0 && strings.Trim(string(text), "0123456789. ") == "" {
		return fmt.Errorf("%q is not a size, such as 200MB", text)
	}
	*s = Size(n)
	return nil
}

func (s Size) String() string { return humanize.Bytes(uint64(s)) }

// A Duration is written as "90s", "1h30m" or "14d". It may be empty only where the default is zero, so
// that a blank variable never turns a window or a wait off.
type Duration struct{ time.Duration }

var leadingDays = regexp.MustCompile(`^(?:(\d{1,5})d)?(.*)$`)

// UnmarshalText reads a duration.
func (d *Duration) UnmarshalText(text []byte) error {
	parts := leadingDays.FindStringSubmatch(strings.Join(strings.Fields(string(text)), ""))
	if parts[0] == "" && d.Duration != 0 {
		return errors.New("is empty: give a duration, such as 48h or 0s, or leave the key out")
	}
	days, _ := strconv.Atoi(parts[1])
	d.Duration = time.Duration(days) * 24 * time.Hour
	if parts[2] == "" {
		return nil
	}
	rest, err := time.ParseDuration(parts[2])
	if err != nil || rest < 0 {
		return fmt.Errorf("%q is not a duration, such as 10s, 75m, 48h or 14d", text)
	}
	d.Duration += rest
	return nil
}

// A TimeOfDay is the time since midnight, written as "03:00".
type TimeOfDay struct{ time.Duration }

// UnmarshalText reads a time of day.
func (t *TimeOfDay) UnmarshalText(text []byte) error {
	clock, err := time.Parse("15:04", string(text))
	if err != nil {
		return fmt.Errorf("%q is not a time of day, such as 03:00", text)
	}
	t.Duration = time.Duration(clock.Hour())*time.Hour + time.Duration(clock.Minute())*time.Minute
	return nil
}
