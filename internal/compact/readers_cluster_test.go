//go:build cluster

package compact

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/testing/testcluster"
	"github.com/baler/baler/internal/testing/testenv"
)

// publicTable has a folder for each public file, with two copies of it.
func publicTable(t *testing.T) (r *rig, folders []string) {
	r = newRig(t)
	sources, err := filepath.Glob(testenv.Data(t, "parquet") + "/*.parquet")
	require.NoError(t, err)
	for _, source := range sources {
		content, err := os.ReadFile(source)
		require.NoError(t, err)
		folders = append(folders, filepath.Base(source))
		r.write(filepath.Base(source)+"/a.parquet", string(content))
		r.write(filepath.Base(source)+"/b.parquet", string(content))
	}
	return r, folders
}

func TestSparkAndDuckDBReadEveryWritersFilesAsBefore(t *testing.T) {
	r, folders := publicTable(t)
	spark, duck := testcluster.Hive(t, testcluster.Hive2).Spark(), testcluster.DuckDB(t)
	read := func() map[string][][]string {
		rows := map[string][][]string{}
		for _, folder := range folders {
			rows["Spark "+folder] = spark.SQL("SELECT * FROM parquet.`file://%s`", r.path(folder))
			if folder != "int96_from_spark.parquet" { // whose year 290000 DuckDB refuses
				rows["DuckDB "+folder] = duck.SQL("SELECT * FROM '%s/*.parquet'", r.path(folder))
			}
		}
		return rows
	}
	before := read()
	require.Equal(t, len(folders), r.must(Apply).After.Files)
	for name, rows := range read() {
		require.NotEmpty(t, rows, name)
		assert.True(t, slices.EqualFunc(before[name], rows, slices.Equal), name)
	}
}

// Away from UTC, Hive shifts the INT96 of parquet-mr and not that of Impala.
func TestHiveReadsTheSameValuesAwayFromUTC(t *testing.T) {
	r, _ := publicTable(t)
	var columns schema.Columns
	for _, text := range []string{"id int", "bool_col boolean", "bigint_col bigint", "double_col double", "string_col string", "timestamp_col timestamp"} {
		var c schema.Column
		require.NoError(t, c.UnmarshalText([]byte(text)))
		columns = append(columns, c)
	}
	require.Equal(t, 15, r.must(Apply).After.Files)
	var scans []testcluster.Scan
	for _, name := range []string{"alltypes_plain.parquet", "alltypes_tiny_pages.parquet"} {
		merged, err := filepath.Glob(r.path(name + "/*"))
		require.NoError(t, err)
		for _, filter := range []testcluster.Filter{{}, {Column: "id", Operator: ">=", Value: "0"}, {Column: "string_col", Operator: "<", Value: "z"}} {
			scans = append(scans,
				testcluster.Scan{File: testenv.Data(t, "parquet/"+name), Columns: columns},
				testcluster.Scan{File: merged[0], Columns: columns, Filter: filter})
		}
	}
	for _, version := range []string{testcluster.Hive2, testcluster.Hive4} {
		results := testcluster.ReadWithHive(t, version, "America/New_York", scans...)
		for i := 0; i < len(results); i += 2 {
			what := fmt.Sprint(version, scans[i+1].File, scans[i+1].Filter)
			require.NotEmpty(t, results[i], what)
			assert.True(t, slices.EqualFunc(slices.Repeat(results[i], 2), results[i+1], slices.Equal), what)
		}
	}
}
