// Bench measures baler beside DuckDB, Polars and Spark on a feed that it generates, and checks every
// table that they write. `make bench` runs it. It needs Linux.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var (
	baler  = flag.String("baler", "./baler", "the binary to measure")
	python = flag.String("python", "python3", "a Python with the packages of requirements.txt")
	peers  = flag.String("peers", "duckdb,polars,spark", "the engines to compare with")
	rounds = flag.Int("rounds", 3, "how often to repeat each timing")
	parent = flag.String("in", "", "where to put the feed and the tables (default the temporary folder)")
)

// A scenario prints its figures. It has a folder to itself.
type scenario struct {
	name string
	run  func(dir string)
}

var scenarios = []scenario{
	{"peers", againstPeers},
	{"formats", icebergAgainstHiveFolders},
	{"iceberg", againstIcebergPeers},
	{"inputs", otherInputs},
	{"s3", latencyOnS3},
	{"cores", twoCoresAgainstOne},
	{"small", smallDrops},
	{"wide", wideRows},
	{"verify", verification},
	{"proof", proof},
	{"tasks", tasksAgainstOneReplay},
	{"commits", commitsOfManyDrops},
	{"correction", correction},
	{"erase", erasure},
	{"migrate", migration},
	{"sidecar", sidecarWithFullIndex},
	{"overlap", intakeBesideOtherWork},
	{"scale", tenTimesTheData},
}

func main() {
	log.SetFlags(0)
	flag.Parse()
	for _, s := range scenarios {
		if flag.NArg() == 0 || slices.Contains(flag.Args(), s.name) {
			fmt.Printf("\n%s\n", s.name)
			runAlone(s)
		}
	}
}

func runAlone(s scenario) {
	dir := must(os.MkdirTemp(*parent, "baler-bench"))
	defer os.RemoveAll(dir)
	s.run(must(filepath.Abs(dir)))
}

// check panics, so that the scenario's folder is removed and its sidecar stopped.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func figure(label, format string, args ...any) {
	fmt.Printf("  %-34s%s\n", label, fmt.Sprintf(format, args...))
}

func median[T any](runs []T, of func(T) float64) float64 {
	var values []float64
	for _, run := range runs {
		values = append(values, of(run))
	}
	slices.Sort(values)
	return values[len(values)/2]
}

// ratios are in order. Each compares the times of one round, since a machine's speed may change from one round to the next.
type ratios []float64

func ratiosOf(runs, others []usage, of func(usage) float64) (r ratios) {
	for i := range runs {
		r = append(r, of(runs[i])/of(others[i]))
	}
	slices.Sort(r)
	return r
}

func (r ratios) times(factor float64) (scaled ratios) {
	for _, ratio := range r {
		scaled = append(scaled, ratio*factor)
	}
	return scaled
}

func (r ratios) median() float64 { return r[len(r)/2] }

func (r ratios) String() string {
	return fmt.Sprintf("%.2f (%.2f to %.2f)", r.median(), r[0], r[len(r)-1])
}

// A site is a feed's folders, and a configuration with baler's defaults.
type site struct{ landing, table, state, config string }

func newSite(dir string) site {
	s := site{filepath.Join(dir, "landing"), filepath.Join(dir, "table"), filepath.Join(dir, "state"), filepath.Join(dir, "baler.yaml")}
	text := "state: state\nlisten: \"\"\nfeeds:\n  events:\n    landing: landing\n    table: table\n    columns:\n      - "
	check(os.WriteFile(s.config, []byte(text+strings.Join(columns, "\n      - ")+"\n"), 0o666))
	return s
}

func (s site) command(name string, args ...string) []string {
	return append([]string{*baler, name, "-c", s.config}, args...)
}

func (s site) clear() {
	check(os.RemoveAll(s.table))
	check(os.RemoveAll(s.state))
}
