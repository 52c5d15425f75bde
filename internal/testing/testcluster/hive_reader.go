package testcluster

import (
	"encoding/base64"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/schema"
)

// A Scan reads one local Parquet file as a table with the given columns.
type Scan struct {
	File    string
	Columns schema.Columns
	// Filter is pushed down, and not applied again: rows that fail it may still come back.
	Filter Filter
	// Vectorized picks the reader that Hive 4 uses by default, and 2.3 on request.
	Vectorized bool
}

// A Filter compares a column with a value. The operator is Hive's: =, <, >=, isnull and so on.
type Filter struct{ Column, Operator, Value string }

// ReadWithHive returns each scan's rows as the Parquet reader of Hive2 or Hive4 sees them, in a
// JVM of the given time zone. A call starts a JVM, so give it many scans.
func ReadWithHive(t testing.TB, version, zone string, scans ...Scan) [][][]string {
	t.Helper()
	var input strings.Builder
	for _, s := range scans {
		var types []string
		for _, c := range s.Columns {
			types = append(types, c.Type.String())
		}
		input.WriteString(strings.Join([]string{
			s.File, strings.Join(s.Columns.Names(), ","), strings.Join(types, ":"),
			s.Filter.Column, s.Filter.Operator, s.Filter.Value, strconv.FormatBool(s.Vectorized),
		}, "\t") + "\n")
	}
	var results [][][]string
	var rows [][]string
	for line := range strings.Lines(runHive(t, input.String(), "read", version, zone)) {
		if line == "end\n" {
			results, rows = append(results, rows), nil
			continue
		}
		row := strings.Split(strings.TrimSuffix(line, "\n"), "\t")[1:]
		for i, field := range row {
			if row[i] = Null; field != "-" {
				value, err := base64.StdEncoding.DecodeString(field)
				require.NoError(t, err)
				row[i] = string(value)
			}
		}
		rows = append(rows, row)
	}
	require.Len(t, results, len(scans))
	return results
}
