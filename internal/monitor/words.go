package monitor

import (
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

func number[N int | int64 | float64](n N) string { return humanize.Comma(int64(n)) }

func count[N int | int64](n N, thing string) string {
	return number(n) + " " + english.PluralWord(int(n), thing, "")
}

func size[N int64 | float64](bytes N) string { return humanize.Bytes(uint64(max(bytes, 0))) }

func percent(share float64) string { return fmt.Sprintf("%.2f%%", 100*share) }

// span gives a time in its two largest units.
func span(d time.Duration) string {
	two := func(large, small time.Duration, units string) string {
		return strings.TrimSuffix(fmt.Sprintf("%d%c %d%c", d/large, units[0], d%large/small, units[1]), " 0"+units[1:])
	}
	switch {
	case d >= 48*time.Hour:
		return two(24*time.Hour, time.Hour, "dh")
	case d >= time.Hour:
		return two(time.Hour, time.Minute, "hm")
	case d >= time.Minute:
		return two(time.Minute, time.Second, "ms")
	case d >= time.Second:
		return humanize.FtoaWithDigits(d.Seconds(), 1) + "s"
	default:
		return max(d, 0).Round(time.Millisecond).String()
	}
}

// public returns a location without the parts of a URL that can hold a secret.
func public(location string) string {
	if !strings.Contains(location, "://") {
		return location
	}
	u, err := url.Parse(location)
	if err != nil {
		return "a URL"
	}
	return u.Scheme + "://" + u.Host + u.Path
}
