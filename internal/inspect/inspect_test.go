package inspect

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/hive"
	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/storage/backend"
	"github.com/baler/baler/internal/storage/local"
)

const kb = 1.0 / 1024

// sparse makes files that have sizes, in MB, and take no disk.
func sparse(t *testing.T, sizes map[string]float64) storage.FS {
	root := t.TempDir()
	for name, size := range sizes {
		put(t, root, name, "")
		require.NoError(t, os.Truncate(filepath.Join(root, name), int64(size*MB)))
	}
	return local.Dir(root)
}

func put(t *testing.T, root, name, content string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(content), 0o644))
}

func tree(t *testing.T, fsys storage.FS) []*Directory {
	dirs, err := Tree(t.Context(), fsys, 64*MB)
	require.NoError(t, err)
	return dirs
}

func folderOf(t *testing.T, sizes ...float64) *Directory {
	named := map[string]float64{}
	for i, size := range sizes {
		named[fmt.Sprint("part-", i)] = size
	}
	return tree(t, sparse(t, named))[0]
}

func shown(files []File) (sizes []string) {
	for _, f := range files {
		sizes = append(sizes, Size(f.Size))
	}
	return sizes
}

// The sizes are those of the example that IBM published with its Inspect Files tool.
func TestIBMsExample(t *testing.T) {
	for _, c := range []struct {
		sizes []float64
		want  string
	}{
		{
			[]float64{23.1, 20.1, 18.1, 13.7, 11.7, 6.7, 6.7, 2.5},
			"[5 3 0 0 0] mean 12 MB, deviation 7 MB, 51 MB 80.66% true, small [11 MB 6 MB 6 MB 2 MB], " +
				"[23 MB 20 MB 18 MB 2 MB] = 63 MB, [13 MB 11 MB 6 MB 6 MB] = 38 MB",
		},
		{
			[]float64{48.877, 40.5, 3 * kb, 3 * kb},
			"[2 0 1 1 0] mean 22 MB, deviation 26 MB, 47 MB 74.00% true, small [3 KB 3 KB], [48 MB 3 KB 3 KB] = 48 MB",
		},
		{[]float64{48.877}, "[0 0 0 1 0] mean 48 MB, deviation 0 B, 15 MB 23.63% false, small []"},
		{[]float64{23, 20, 18, 13}, "[1 3 0 0 0] mean 18 MB, deviation 4 MB, 45 MB 71.32% true, small [13 MB], [23 MB 20 MB 18 MB] = 61 MB"},
	} {
		d := folderOf(t, c.sizes...)
		got := fmt.Sprintf("%v mean %s, deviation %s, %s %.2f%% %v, small %v",
			d.Histogram, Size(d.Mean), Size(d.Deviation), Size(d.FromBlock), 100*d.BlockShare, d.Recommended(), shown(d.Small))
		for _, m := range d.Merges {
			got += fmt.Sprintf(", %v = %s", shown(m.Files), Size(m.Size))
		}
		assert.Equal(t, c.want, got)
	}
}

func TestBinsIncludeTheirUpperEdge(t *testing.T) {
	assert.Equal(t, [5]int{2, 2, 1, 1, 2}, folderOf(t, 0, 16, 16+kb, 32, 48, 64, 64+kb, 999).Histogram)
}

func TestFirstFitEqualsAPlainSearch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for n := range 200 {
		files := make([]File, n)
		for i := range files {
			files[i] = File{fmt.Sprint(i), random.Int64N(101)}
		}
		var want []Merge
		for _, f := range files {
			at := slices.IndexFunc(want, func(m Merge) bool { return m.Size+f.Size <= 100 })
			if at < 0 {
				at, want = len(want), append(want, Merge{})
			}
			want[at] = Merge{append(want[at].Files, f), want[at].Size + f.Size}
		}
		require.Equal(t, want, firstFit(files, 100))
	}
}

func TestNoAdviceWhereNothingWouldHelp(t *testing.T) {
	for _, d := range tree(t, sparse(t, map[string]float64{
		"large/a.parquet": 200, "large/b.parquet": 200, "large/c.parquet": 3,
		"alone/a.parquet": 1, "alone/_SUCCESS": 0, "alone/.a.parquet.crc": kb, "alone/_temporary/b.parquet": 1,
		"mixed/a.parquet": 1, "mixed/b.orc": 1, "mixed/c.gz": 1,
		"owned/.baler/table.json": kb, "owned/dt=1/a.parquet": 1, "owned/dt=1/b.parquet": 1,
	})) {
		assert.False(t, d.Recommended(), d.Path)
		assert.Empty(t, d.Merges, d.Path)
	}
	beside := tree(t, sparse(t, map[string]float64{"t/.baler/table.json": kb, "t2/a": 1, "t2/b": 1}))
	assert.True(t, beside[2].Recommended())
}

func TestSavings(t *testing.T) {
	files, memory := folderOf(t, 1, 1, 1, 0, 64).Savings()
	assert.Equal(t, 3, files)
	assert.EqualValues(t, (3+2)*150, memory, "three files and two blocks")
}

func TestUnsplittableFiles(t *testing.T) {
	d := tree(t, sparse(t, map[string]float64{
		"a.gz": 500, "b.lzo": 500, "c.lzo": 500, "c.lzo.index": kb, "d.bz2": 500, "e.csv": 500, "f.gz": 64, "g.snappy.parquet": 500,
	}))[0]
	require.Len(t, d.Unsplittable, 2)
	assert.Contains(t, d.Unsplittable[0].Problem, "500 MB of gzip")
	assert.Contains(t, d.Unsplittable[1].Problem, "baler lzo-index")
	assert.Len(t, d.Files, 7, "an index is no data")
	assert.True(t, d.Recommended())
}

func TestOneListingForEachFolderAndNoLinkFollowed(t *testing.T) {
	local := sparse(t, map[string]float64{"a/b/1": 1, "a/b/2": 1, "a/c/1": 1})
	require.NoError(t, os.Symlink("..", filepath.Join(local.String(), "a/loop")))
	var calls []string
	fsys, err := backend.Open(local.String(), storage.Options{Observe: func(op string, _ error) { calls = append(calls, op) }})
	require.NoError(t, err)
	assert.Len(t, tree(t, fsys), 4)
	assert.Equal(t, []string{"list", "list", "list", "list"}, calls)
}

func TestAgainstHive(t *testing.T) {
	fsys := local.Dir(t.TempDir())
	put(t, fsys.String(), "dt=1/ids.csv", "ORCID,name\n1,a\n")
	put(t, fsys.String(), "dt=1/misnamed.csv", "PAR1\x15\x04")
	put(t, fsys.String(), "dt=1/rows.lzo", "\x89LZO\x00\r\n")
	put(t, fsys.String(), "dt=2/rows.csv", "1,a\n")
	warnings, err := AgainstHive(t.Context(), fsys, tree(t, fsys), hive.Description{
		Location: "file:" + fsys.String(), InputFormat: "org.apache.hadoop.mapred.TextInputFormat",
		PartitionKeys: []hive.Column{{Name: "dt"}}, Partitions: []hive.Partition{{Location: fsys.String() + "/dt=1/"}},
	})
	require.NoError(t, err)
	problems := map[string]string{}
	for _, w := range warnings {
		problems[filepath.Base(w.Location)] = w.Problem
	}
	assert.Len(t, problems, 3)
	assert.Contains(t, problems["misnamed.csv"], "it is Parquet, but the table declares text")
	assert.Contains(t, problems["rows.lzo"], "baler lzo-index")
	assert.Contains(t, problems["dt=2"], "no partition")
}
