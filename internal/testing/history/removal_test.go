package history

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/testing/faults"
)

// A safeguard is code without which some history breaks a promise.
type safeguard struct {
	name string
	// seed is that of the history to try first. A stale one only makes the run slower.
	seed uint64
	cuts []cut
}

// A cut replaces a snippet that occurs once in a file, whose path is relative to the module.
type cut struct{ file, snippet, replacement string }

// sources returns the files as they are without the safeguard, by absolute path.
func (s safeguard) sources(t *testing.T) map[string]string {
	sources := map[string]string{}
	for _, c := range s.cuts {
		name, err := filepath.Abs(filepath.Join("../../..", c.file))
		require.NoError(t, err)
		if sources[name] == "" {
			content, err := os.ReadFile(name)
			require.NoError(t, err)
			sources[name] = string(content)
		}
		assert.Equal(t, 1, strings.Count(sources[name], c.snippet), "%s: %s must have %q once", s.name, c.file, c.snippet)
		sources[name] = strings.Replace(sources[name], c.snippet, c.replacement, 1)
	}
	return sources
}

// buildWithout returns this package's tests, built without the safeguard. The source tree stays as it is.
func (s safeguard) buildWithout(t *testing.T) (binary string) {
	dir, replaced := t.TempDir(), map[string]string{}
	for name, content := range s.sources(t) {
		replaced[name] = filepath.Join(dir, fmt.Sprint(len(replaced), ".go"))
		must(os.WriteFile(replaced[name], []byte(content), 0o644))
	}
	overlay, err := json.Marshal(map[string]any{"Replace": replaced})
	must(err)
	must(os.WriteFile(dir+"/overlay.json", overlay, 0o644))
	out, err := exec.CommandContext(t.Context(), "go", "test", "-c", "-vet=off", "-ldflags=-s", "-overlay", dir+"/overlay.json", "-o", dir+"/test").CombinedOutput()
	require.NoError(t, err, "%s", out)
	return dir + "/test"
}

func TestEachSafeguardIsWhereTheListSays(t *testing.T) {
	for _, s := range safeguards {
		s.sources(t)
	}
}

// BALER_SAFEGUARDS is how many histories may be tried for each safeguard, with plots and again without.
func TestHistoriesCatchTheRemovalOfEachSafeguard(t *testing.T) {
	bound, err := strconv.ParseUint(os.Getenv("BALER_SAFEGUARDS"), 10, 64)
	if err != nil {
		t.Skip("`make safeguards` runs it")
	}
	for _, s := range safeguards {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			binary := s.buildWithout(t)
			seed, promise := search(t, binary, s.seed, s.seed+1)
			if promise == "" {
				t.Logf("seed %d does not catch it, so the list needs another", s.seed)
			}
			for _, first := range []uint64{firstPlot, 0} {
				if promise == "" {
					seed, promise = search(t, binary, first, first+bound)
				}
			}
			require.NotEmpty(t, promise, "none of %d histories breaks a promise", 2*bound)
			t.Logf("seed %d breaks %q", seed, promise)
		})
	}
}

var brokenLine = regexp.MustCompile(`(?m)^seed (\d+) breaks (.+)$`)

// search returns the first seed of a range whose history breaks a promise in a binary, and none in this one.
func search(t *testing.T, binary string, from, to uint64) (seed uint64, promise string) {
	for ; from < to; from = seed + 1 {
		command := exec.CommandContext(t.Context(), binary, "-test.run=^TestFindABrokenPromise$", "-test.timeout=20m")
		command.Env = append(os.Environ(), fmt.Sprint("BALER_SEED=", from), fmt.Sprint("BALER_SEARCH_TO=", to))
		out, err := command.CombinedOutput()
		require.NoError(t, err, "a crash is not a broken promise:\n%s", out)
		found := brokenLine.FindStringSubmatch(string(out))
		if found == nil {
			break
		}
		seed, _ = strconv.ParseUint(found[1], 10, 64)
		if _, broken := generate(seed).run(t); broken == nil {
			return seed, found[2]
		}
	}
	return 0, ""
}

// TestFindABrokenPromise is the other end of search. It stops at the first failure, and does not shrink it.
func TestFindABrokenPromise(t *testing.T) {
	to, _ := strconv.ParseUint(os.Getenv("BALER_SEARCH_TO"), 10, 64)
	var broken *failure
	for seed := faults.Seed(); seed < to && broken == nil; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			if _, broken = generate(seed).run(t); broken != nil {
				fmt.Println("seed", seed, "breaks", broken.promise)
			}
		})
	}
}
