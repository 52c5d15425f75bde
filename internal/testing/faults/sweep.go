package faults

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"testing"
)

// Seed is what every random choice of a test starts from: BALER_SEED, or else 0.
func Seed() uint64 {
	seed, _ := strconv.ParseUint(os.Getenv("BALER_SEED"), 10, 64)
	return seed
}

// Sample returns some of the points in a seeded order, and a quarter as many under -short. With
// BALER_SWEEP=all, or a size of 0, it returns them all. A number in BALER_SWEEP replaces the size.
func Sample[T any](points []T, size int) []T {
	if size == 0 || os.Getenv("BALER_SWEEP") == "all" {
		return points
	}
	if asked, err := strconv.Atoi(os.Getenv("BALER_SWEEP")); err == nil {
		size = asked
	} else if testing.Short() {
		size = (size + 3) / 4
	}
	rand.New(rand.NewPCG(Seed(), 0)).Shuffle(len(points), func(i, j int) { points[i], points[j] = points[j], points[i] })
	return points[:min(size, len(points))]
}

// A Point is a fault, and the operation that it strikes.
type Point struct {
	Fault Fault
	N     int
}

// Points returns every way in which some faults can strike some operations.
func Points(ops []Op, faults ...Fault) (points []Point) {
	for _, fault := range faults {
		n := 0
		for _, op := range ops {
			if fault.canStrike(op) {
				n++
				points = append(points, Point{fault, n})
			}
		}
	}
	return points
}

// Sweep runs a trial without a fault, and then as a subtest for a Sample of the points at which a
// fault can strike it. It logs and returns how many were struck.
//
// A trial sets its scene on the machine, calls Arm, does the work, closes what the work opened if
// Fault.Kills, calls Mend, recovers, and checks the outcome.
func Sweep(t *testing.T, sample int, trial func(*testing.T, *Machine)) (struck int) {
	t.Helper()
	clean := New(t)
	if trial(t, clean); t.Failed() || len(clean.Ops()) == 0 {
		t.Fatal("the trial must pass without a fault, and make some operations after Arm")
	}
	points, failed := Points(clean.Ops(), All...), 0
	for _, point := range Sample(points, sample) {
		passed := t.Run(fmt.Sprintf("%s-%d", point.Fault, point.N), func(t *testing.T) {
			m := New(t)
			m.Fault, m.N = point.Fault, point.N
			defer func() {
				if op := m.Struck(); op != nil {
					struck++
					if t.Failed() || m.checkErr != nil {
						t.Logf("the fault struck %s", op)
					}
				}
			}()
			trial(t, m)
		})
		if !passed {
			if failed++; failed == 5 {
				t.Fatal("too many failures")
			}
		}
	}
	t.Logf("%s: %d of %d fault points tried, in %d operations (seed %d)", t.Name(), struck, len(points), len(clean.Ops()), Seed())
	return struck
}
