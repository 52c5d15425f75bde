package main

import (
	"fmt"
	"os"
)

// tenTimesTheData starts each replay with its input out of the page cache, since the larger may not fit in that.
func tenTimesTheData(dir string) {
	type feed struct {
		site
		hours int
		rows  float64
		runs  []usage
	}
	short, long := &feed{hours: 4}, &feed{hours: 40}
	feeds := []*feed{short, long}
	for _, f := range feeds {
		s, application := standardFeed(must(os.MkdirTemp(dir, "")), f.hours)
		f.site, f.rows = s, float64(application.rows)
	}
	for range *rounds {
		for _, f := range feeds {
			f.clear()
			evict(dir)
			f.runs = append(f.runs, start(f.command("replay")...).wait())
		}
	}
	outsideKernel := func(u usage) float64 { return u.user }
	for _, f := range feeds {
		events := f.verify("first")
		perRow := func(of func(usage) float64) float64 { return median(f.runs, of) / f.rows * 1e6 }
		figure(fmt.Sprintf("%d hours, %.1f GB", f.hours, sizeOf(f.landing, ".csv")/1e3),
			"%.2f µs a row (%.2f of CPU, %.2f outside the kernel), %.0f MB not file-backed, state %.1f bytes an event",
			perRow(wall), perRow(processor), perRow(outsideKernel),
			median(f.runs, func(u usage) float64 { return u.anon }), sizeOf(f.state, "")*1e6/float64(events))
	}
	growth := func(of func(usage) float64) ratios {
		return ratiosOf(long.runs, short.runs, of).times(short.rows / long.rows)
	}
	figure("time a row", "%s times", growth(wall))
	figure("processor time a row", "%s times, and outside the kernel %s", growth(processor), growth(outsideKernel))
}
