package history

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/testing/faults"
)

// A history is a feed's settings, and what happens to it.
type history struct {
	settings
	steps []step
}

type settings struct {
	// layout is dated, daily, undated or partition_from.
	layout string
	// winner is latest, first or "read last", which has no order_by.
	winner       string
	afterPublish string
	retain       string
	fileSize     string
	overlapping  bool
	// catalog is empty for Hive folders, and otherwise none or rest.
	catalog string
	// store names the one that has the table, if that is on S3.
	store     string
	landsOnS3 bool
}

// A step makes its own choices from its seed, among what is there when its turn comes. So any steps
// can be left out of a history.
type step struct {
	action *action
	seed   uint64
}

// An action is one kind of step. It returns what it did, or nothing if there was nothing to do it to.
type action struct {
	weight int
	do     func(*world, *rand.Rand) string
}

func pick[T any](r *rand.Rand, among ...T) T { return among[r.IntN(len(among))] }

// generate leaves some kinds of action out of each history, so that the others meet more often.
func generate(seed uint64) history {
	r := rand.New(rand.NewPCG(seed, 0))
	h := history{settings: settings{
		layout:       pick(r, "dated", "dated", "daily", "undated", "partition_from"),
		winner:       pick(r, "latest", "latest", "read last", "first"),
		afterPublish: pick(r, "keep", "keep", "delete", "move"),
		fileSize:     pick(r, "200MB", "1900B"),
		retain:       []string{"0s", "0s", "90m", "0s"}[seed%4],
		overlapping:  seed >= firstOverlap,
	}}
	actions := slices.Concat(routine, dropActions, commands, mishaps)
	if seed >= firstIceberg {
		h.catalog, h.overlapping = pick(r, "none", "rest"), r.IntN(4) == 0
		actions = slices.Concat(routine, dropActions, commands, icebergMishaps, otherWriters)
	}
	if firstS3 <= seed && seed < firstLeaving {
		h.catalog, h.store, h.landsOnS3 = "none", standIn, r.IntN(2) == 0
		actions = slices.Concat(routine, dropActions, commands, icebergMishaps)
	}
	always := len(routine)
	if seed >= firstLeaving {
		harm := slices.Concat(icebergMishaps, otherWriters)
		if r.IntN(2) == 0 {
			h.catalog, harm = "", mishaps
		}
		actions, always = slices.Concat(routine, leaving, dropActions, commands, harm), len(routine)+1
	}
	if seed >= firstMigration {
		actions = slices.Insert(actions, len(routine), &action{3, (*world).migrate})
	}
	if h.layout == "undated" && h.winner == "read last" {
		h.winner = "latest"
	}
	if firstPlot <= seed && seed < firstOverlap {
		h.steps = plots[seed%uint64(len(plots))].steps(r)
		return h
	}
	var urn []*action
	for i, a := range actions {
		if i < always || r.IntN(5) < 2 {
			urn = append(urn, slices.Repeat([]*action{a}, a.weight)...)
		}
	}
	for range 8 + r.IntN(24) {
		h.steps = append(h.steps, step{pick(r, urn...), r.Uint64()})
	}
	return h
}

// A failure is a broken promise. It ends a history by a panic, which run recovers.
type failure struct{ promise, detail string }

// run returns what happened, and the promise that was broken if any was.
func (h history) run(t *testing.T) (story string, broken *failure) {
	w := newWorld(t, h.settings)
	defer func() {
		w.close()
		if cause := recover(); cause != nil {
			var is bool
			if broken, is = cause.(*failure); !is {
				panic(cause)
			}
		}
		if story = strings.Join(w.story, "\n"); os.Getenv("BALER_LOG") != "" {
			story = w.log.String()
		}
	}()
	for _, s := range h.steps {
		w.take(s)
	}
	w.finish()
	return story, nil
}

// shrink leaves out steps for as long as the history still fails: first many at once, then single ones.
func shrink(steps []step, fails func([]step) bool) []step {
	for size := len(steps) / 2; size > 0; {
		before := len(steps)
		for at := 0; at+size <= len(steps); {
			if shorter := slices.Delete(slices.Clone(steps), at, at+size); fails(shorter) {
				steps = shorter
			} else {
				at += size
			}
		}
		if size > 1 || len(steps) == before {
			size /= 2
		}
	}
	return steps
}

// rareSeeds give histories that reach what hardly one in a thousand does, or follow a plot.
var rareSeeds = []uint64{
	1380, 1767, 2182, 2206, 2281, 2828, 3003, 3204, 3372, 3809, 6063, 6501, 6861, 7327,
	7597, 7615, 8327, 8840, 9500, 9859, 10305, 10574,
	1000005, 1000007, 1000008, 1000026, 1000177, 1000502, 1000828,
	2000360, 2000588, 2001459, 2002590, 2002606, 2003511, 2003812, 2004408, 2004750, 2004891,
	3000322, 3000662, 3000828, 3000998, 3001093, 3002308, 3002729, 3002795, 3004144, 3004395,
	5000142, 5000181, 5000365, 5000939, 5001118, 5001589, 5001825, 5003290, 5004022, 5004456, 5005063,
	5007476, 5008489, 5008756,
	6000044, 6000053, 6000223, 6000284,
}

// seeds returns as many as BALER_HISTORIES says, from BALER_SEED on, or else a sample.
func seeds() (all []uint64) {
	count, err := strconv.Atoi(os.Getenv("BALER_HISTORIES"))
	if err != nil {
		all, count = slices.Clone(rareSeeds), map[bool]int{false: 30, true: 12}[testing.Short()]
	}
	for i := 0; err != nil && i < count/3; i++ {
		all = append(all, firstOverlap+faults.Seed()+uint64(i), firstIceberg+faults.Seed()+uint64(i), firstLeaving+faults.Seed()+uint64(i))
	}
	for i := 0; err != nil && i < count/6; i++ {
		all = append(all, firstS3+faults.Seed()+uint64(i), firstMigration+faults.Seed()+uint64(i))
	}
	for i := range uint64(count) {
		all = append(all, faults.Seed()+i)
	}
	return all
}

func TestEveryEventOutlivesAnyHistory(t *testing.T) {
	for _, seed := range seeds() {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			generate(seed).test(t)
		})
	}
}

// test reports a broken promise with the fewest steps that break it.
func (h history) test(t *testing.T) {
	story, broken := h.run(t)
	if broken == nil {
		return
	}
	shrink(h.steps, func(steps []step) bool {
		shorter, again := history{h.settings, steps}.run(t)
		if again != nil && again.promise == broken.promise {
			story, broken = shorter, again
		}
		return again == broken
	})
	t.Errorf("%s: %s\n%+v\n%s", broken.promise, broken.detail, h.settings, story)
}

func TestShrinkingLeavesOnlyTheStepsThatMatter(t *testing.T) {
	var steps []step
	for seed := range uint64(30) {
		steps = append(steps, step{seed: seed})
	}
	culprits := []step{{seed: 3}, {seed: 17}, {seed: 18}}
	require.Equal(t, culprits, shrink(steps, func(steps []step) bool {
		return !slices.ContainsFunc(culprits, func(s step) bool { return !slices.Contains(steps, s) })
	}))
}
