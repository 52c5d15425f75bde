package main

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// garbageRoom is how much the heap may grow between two collections, unless it is very small or very large.
const garbageRoom = 40 << 20

// paceCollector sets GOGC anew after each collection. No one percentage suits: a large heap is mostly flat bytes, which cost next
// to nothing to collect, and a small one is mostly the records of small drops, which would be collected all the time.
func paceCollector() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(min(max(100*garbageRoom/(1+live[0].Value.Uint64()), 20), 200)))
	runtime.AddCleanup(new(*int), func(struct{}) { paceCollector() }, struct{}{})
}
