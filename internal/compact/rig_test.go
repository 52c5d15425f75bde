package compact

import (
	"cmp"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/stage"
	"github.com/baler/baler/internal/storage"
)

// A rig is a table on local disk, and a clock that starts an hour after its files were written.
type rig struct {
	t testing.TB
	*config.Compaction
	env   stage.Env
	ahead atomic.Int64
}

func newRig(t testing.TB) *rig {
	r := &rig{t: t, Compaction: config.NewCompaction(), env: stage.System(slog.New(slog.DiscardHandler))}
	r.Table = filepath.Join(t.TempDir(), "table")
	r.env.Now = func() time.Time { return time.Now().Add(time.Duration(r.ahead.Load())) }
	r.wait(time.Hour)
	return r
}

func (r *rig) wait(d time.Duration) { r.ahead.Add(int64(d)) }

func (r *rig) path(name string) string { return filepath.Join(r.Table, name) }

func (r *rig) write(name, content string) {
	require.NoError(r.t, os.MkdirAll(filepath.Dir(r.path(name)), 0o755))
	require.NoError(r.t, os.WriteFile(r.path(name), []byte(content), 0o644))
}

// fill gives a folder some CSV files of one row each, which no other folder has.
func (r *rig) fill(folder string, files int) {
	for i := range files {
		r.write(fmt.Sprintf("%s/%d.csv", folder, i), fmt.Sprintf("id,place\n%d,%s\n", i, folder))
	}
}

func (r *rig) try(action Action) (*Report, error) {
	return Run(r.t.Context(), r.env, r.Compaction, nil, action)
}

func (r *rig) must(action Action) *Report {
	r.t.Helper()
	report, err := r.try(action)
	require.NoError(r.t, err)
	return report
}

// tree returns the content of each file under the table's parent, by its name from the table.
func (r *rig) tree(hidden bool) map[string]string {
	files := map[string]string{}
	require.NoError(r.t, filepath.WalkDir(filepath.Dir(r.Table), func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case !hidden && storage.Hidden(d.Name()) && d.IsDir():
			return fs.SkipDir
		case d.Type().IsRegular() && (hidden || !storage.Hidden(d.Name())):
			content, err := os.ReadFile(name)
			name, _ = filepath.Rel(r.Table, name)
			files[name] = string(content)
			return err
		}
		return nil
	}))
	return files
}

// rows returns, in order, what Hive reads of the CSV files when it skips a header.
func (r *rig) rows() (rows []string) {
	for name, content := range r.tree(false) {
		if strings.HasSuffix(name, ".csv") {
			rows = append(rows, slices.Collect(strings.Lines(content))[1:]...)
		}
	}
	slices.Sort(rows)
	return rows
}

// onRename calls a hook before each rename or exchange, with the names from the folder's parent.
func (r *rig) onRename(hook func(from, to string) error) {
	open := r.env.Open
	r.env.Open = func(location string, options storage.Options) (storage.FS, error) {
		fsys, err := open(location, options)
		return hooked{fsys, hook}, err
	}
}

// before calls a hook once, ahead of the first rename to a name with that ending.
func (r *rig) before(ending string, hook func()) {
	r.onRename(func(_, to string) error {
		if call := hook; call != nil && strings.HasSuffix(to, ending) {
			hook = nil
			call()
		}
		return nil
	})
}

type hooked struct {
	storage.FS
	hook func(from, to string) error
}

func (h hooked) Rename(from, to string) error {
	if err := h.hook(from, to); err != nil {
		return err
	}
	return h.FS.Rename(from, to)
}

func (h hooked) Exchange(a, b string) error {
	if !strings.HasPrefix(h.String(), "hdfs://") {
		if err := h.hook(a, b); err != nil {
			return err
		}
	}
	return h.FS.Exchange(a, b)
}

// said returns all that a report says of its folders.
func said(report *Report) string {
	var text strings.Builder
	for _, f := range report.Folders {
		fmt.Fprintln(&text, filepath.Base(f.Location), f.Left, f.Notes, cmp.Or(f.Error, "-"))
	}
	return text.String()
}
