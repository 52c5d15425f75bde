package swap_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/storage/local"
	"github.com/baler/baler/internal/swap"
	"github.com/baler/baler/internal/testing/faults"
	"github.com/baler/baler/internal/versioned"
)

// Each letter of a file's content is a row. Row c moves from 2 to 1, and 3 and 4 trade rows.
var (
	before = map[string]string{"d/1/old": "ab", "d/1/_kept": "k", "d/2/old": "cd", "d/3/old": "e", "d/4/old": "f", "d/5/old": "g"}
	staged = map[string]string{"d/1/new": "abc", "d/2/new": "d", "d/3/new": "f", "d/4/new": "e", "e/6/new": "h"}
	after  = map[string]string{"d/1/new": "abc", "d/1/_kept": "k", "d/2/new": "d", "d/3/new": "f", "d/4/new": "e", "e/6/new": "h"}
	old    = []string{"old"}
	swaps  = []swap.Swap{
		{Folder: "d/2", Replaces: old}, {Folder: "d/5", Replaces: old}, {Folder: "d/1", Replaces: old},
		{Folder: "d/3", Replaces: old}, {Folder: "d/4", Replaces: old, Vacate: true}, {Folder: "e/6"},
	}
)

func put(t *testing.T, fsys storage.FS, name, content string) {
	require.NoError(t, fsys.MkdirAll(path.Dir(name)))
	require.NoError(t, storage.WriteFile(fsys, name, func(w io.Writer) error {
		_, err := io.WriteString(w, content)
		return err
	}))
}

// setScene returns an area in which all is staged.
func setScene(t *testing.T, m *faults.Machine) (root string, area swap.Area) {
	root = t.TempDir()
	for name, content := range before {
		put(t, local.Dir(root), name, content)
	}
	fsys, err := m.Open(root, storage.Options{})
	require.NoError(t, err)
	area = swap.Area{FS: fsys, Dir: ".area"}
	for name, content := range staged {
		put(t, fsys, path.Join(area.Staged(path.Dir(name)), path.Base(name)), content)
	}
	require.NoError(t, fsys.MkdirAll(area.Staged("d/5")))
	return root, area
}

// tree returns the files outside the area.
func tree(root string) map[string]string {
	files := map[string]string{}
	names, _ := fs.Glob(os.DirFS(root), "[de]/*/*")
	for _, name := range names {
		content, _ := os.ReadFile(filepath.Join(root, name))
		files[name] = string(content)
	}
	return files
}

// query fails if a row stands twice, or if one of those that must stay has gone.
func query(root, mustStay string) error {
	rows := ""
	for _, content := range tree(root) {
		rows += content
	}
	for _, row := range rows + mustStay {
		if n := strings.Count(rows, string(row)); n != 1 {
			return fmt.Errorf("row %c stands %d times in %v", row, n, tree(root))
		}
	}
	return nil
}

func withAndWithoutExchange(t *testing.T, test func(t *testing.T, noExchange bool)) {
	t.Run("with exchange", func(t *testing.T) { test(t, false) })
	t.Run("without exchange", func(t *testing.T) { test(t, true) })
}

func TestASwapIsAllOrNothingWhateverFails(t *testing.T) {
	withAndWithoutExchange(t, func(t *testing.T, noExchange bool) {
		mustStay := "abd"
		if noExchange || !canExchange(t) {
			mustStay = ""
		}
		faults.Sweep(t, 48, func(t *testing.T, m *faults.Machine) {
			m.NoExchange = noExchange
			root, area := setScene(t, m)
			m.Check = func(faults.Op) error { return query(root, mustStay) }
			m.Arm()
			failure := area.Do(swaps...)
			m.Mend()

			finished, err := area.Finish()
			require.NoError(t, err)
			outcome := tree(root)
			if failure == nil || finished != nil {
				require.Equal(t, after, outcome)
			}
			require.Contains(t, []map[string]string{before, after}, outcome)

			m.CutPower()
			_, err = area.Finish()
			require.NoError(t, err)
			require.Equal(t, outcome, tree(root), "after a power cut")
		})
	})
}

func canExchange(t *testing.T) bool {
	fsys := local.Dir(t.TempDir())
	require.NoError(t, errors.Join(fsys.MkdirAll("a"), fsys.MkdirAll("b")))
	return fsys.Exchange("a", "b") == nil
}

func TestRenamingTheAreaStopsItsUserAtAnyPoint(t *testing.T) {
	withAndWithoutExchange(t, func(t *testing.T, noExchange bool) {
		counter := faults.New(t)
		counter.NoExchange = noExchange
		_, area := setScene(t, counter)
		counter.Arm()
		require.NoError(t, area.Do(swaps...))
		// The last operations only sync.
		for _, point := range faults.Sample(counter.Ops()[:len(counter.Ops())-2], 16) {
			m := faults.New(t)
			m.NoExchange = noExchange
			root, area := setScene(t, m)
			var left map[string]string
			m.Check = func(op faults.Op) (err error) {
				if op.N == point.N {
					taker := swap.Area{FS: local.Dir(root), Dir: ".taken"}
					require.NoError(t, taker.FS.Rename(area.Dir, taker.Dir))
					_, err = taker.Finish()
					left = tree(root)
				}
				return errors.Join(err, query(root, ""))
			}
			m.Arm()
			require.Error(t, area.Do(swaps...), "taken after %v", point)
			require.Contains(t, []map[string]string{before, after}, left, "taken after %v", point)
			require.Equal(t, left, tree(root), "taken after %v", point)
		}
	})
}

func TestTheOriginalsAreKeptAndLateArrivalsStay(t *testing.T) {
	withAndWithoutExchange(t, func(t *testing.T, noExchange bool) {
		m := faults.New(t)
		m.NoExchange = noExchange
		root, area := setScene(t, m)
		put(t, area.FS, "d/2/late", "z")
		require.NoError(t, area.Do(swaps...))

		assert.Equal(t, "z", tree(root)["d/2/late"])
		original, err := storage.ReadFile(area.FS, path.Join(area.Original("d/2"), "old"))
		require.NoError(t, err)
		assert.Equal(t, "cd", string(original))
		assert.ErrorContains(t, area.Do(swaps...), "may hold the originals")
	})
}

func TestWhatCannotBeSwappedIsRefusedUntouched(t *testing.T) {
	for _, folder := range []string{".", "../d", "/d", "d/not staged"} {
		root, area := setScene(t, faults.New(t))
		assert.Error(t, area.Do(swaps[0], swap.Swap{Folder: folder}), folder)
		assert.Equal(t, before, tree(root))
	}
}

func TestAnIntentIsReadByItsVersion(t *testing.T) {
	root, area := setScene(t, faults.New(t))
	put(t, area.FS, ".area/intent.json", `{"version": 2, "swaps": {"of": "another shape"}}`)
	_, err := area.Finish()
	assert.ErrorIs(t, err, versioned.ErrNewer)
	assert.ErrorIs(t, area.Do(swaps...), versioned.ErrNewer)
	assert.Equal(t, before, tree(root))

	put(t, area.FS, ".area/intent.json", `{"version": 1, "swaps": [{"folder": "d/2", "replaces": ["old"]}]}`)
	put(t, area.FS, ".area/new/d%2F2/.baler-swap", "")
	require.NoError(t, area.FS.MkdirAll(".area/old"))
	assert.ErrorContains(t, area.Do(swaps...), "unfinished")
	finished, err := area.Finish()
	require.NoError(t, err)
	assert.Equal(t, swaps[:1], finished)
	assert.Equal(t, "d", tree(root)["d/2/new"])
}
