//go:build cluster

package main

import (
	"encoding/csv"
	"fmt"
	"math/big"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/testing/testcluster"
)

// edges are each column's values, in ascending order. Rows cycle through them and NULL.
var edges = []struct {
	column string
	values []string
}{
	{"s string", []string{"", " a,\"b\"\nc ", "NA", "zebra", "Überlingen", "東京", "🚜"}},
	{"ti tinyint", []string{"-128", "-1", "0", "127"}},
	{"si smallint", []string{"-32768", "0", "32767"}},
	{"i int", []string{"-2147483648", "-1", "2147483647"}},
	{"bi bigint", []string{"-9223372036854775808", "0", "9007199254740993", "9223372036854775807"}},
	{"f float", []string{"-3.4028235e38", "-1.5", "0", "0.25", "16777216"}},
	{"d double", []string{"-Infinity", "-0.1", "0", "5e-324", "1.7976931348623157e308", "NaN"}},
	{"b boolean", []string{"false", "true"}},
	{"d4 decimal(4,2)", []string{"-99.99", "-0.01", "0.00", "1.28", "99.99"}},
	{"d18 decimal(18,2)", []string{"-9999999999999999.99", "-1.28", "0.10", "9999999999999999.99"}},
	{"d38 decimal(38,10)", []string{"-9999999999999999999999999999.9999999999", "-0.0000000001", "2.5", "9999999999999999999999999999.9999999999"}},
	{"day date", []string{"0001-01-01", "1500-02-28", "1582-10-15", "1899-12-31", "1969-12-31", "2024-02-29", "9999-12-31"}},
	{"ts timestamp", []string{"1000-06-15 12:00:00", "1600-01-01 00:00:00", "1883-01-01 00:00:00", "1969-12-31 23:59:59.999999",
		"2024-03-10 02:30:00", "2024-11-03 05:30:00.123456", "9999-12-30 23:59:59"}},
}

// An edgeFile is one way to write the edges, and the file that came of it.
type edgeFile struct {
	settings string
	rows     int
	filtered bool
	file     string
}

// edgeAt returns the position among a column's values of a row's, or -1 for NULL.
func edgeAt(column, row int) int { return row%(len(edges[column].values)+1) - 1 }

func edgeRow(row int) []string {
	values := []string{strconv.Itoa(row)}
	for column, edge := range edges {
		values = append(values, append([]string{testcluster.Null}, edge.values...)[edgeAt(column, row)+1])
	}
	return values
}

func edgeColumns(t *testing.T) schema.Columns {
	columns := schema.Columns{{Name: "id", Type: schema.Type{Kind: schema.Int}}}
	for i, edge := range edges {
		columns = append(columns, schema.Column{})
		require.NoError(t, columns[i+1].UnmarshalText([]byte(edge.column)))
	}
	return columns
}

func (e *edgeFile) write(t *testing.T) {
	files, err := filepath.Glob(filepath.Join(e.replay(t, "").dir, "table/dt=*/hour=*/*.parquet"))
	require.NoError(t, err)
	require.Len(t, files, 1)
	e.file = files[0]
}

// replay writes the edges into the table of a feed that has some more keys, each of which starts with a comma.
func (e *edgeFile) replay(t *testing.T, keys string) project {
	var drop strings.Builder
	rows, columns := [][]string{edgeColumns(t).Names()}, "id int"
	for row := range e.rows {
		rows = append(rows, edgeRow(row))
	}
	for _, edge := range edges {
		columns += ", '" + edge.column + "'"
	}
	require.NoError(t, csv.NewWriter(&drop).WriteAll(rows))
	f := newProject(t, fmt.Sprintf(`columns: [%s], dedup: {key: id}, input: {nulls: '\N'}, parquet: {%s}%s`, columns, e.settings, keys))
	f.write("landing/dt=2026-03-01/hour=07/a.csv", drop.String())
	f.run(0, "replay")
	return f
}

// canonical spells a value one way, whichever engine printed it. A timestamp that names no zone
// is in the given one.
func canonical(t *testing.T, kind schema.Kind, text string, zone *time.Location) string {
	switch {
	case text == testcluster.Null:
	case kind == schema.Boolean:
		return strings.ToLower(text)
	case kind == schema.Float || kind == schema.Double:
		value, err := strconv.ParseFloat(text, 8*schema.Type{Kind: kind}.Width())
		require.NoError(t, err)
		return fmt.Sprint(value)
	case kind == schema.Decimal:
		value, ok := new(big.Rat).SetString(text)
		require.True(t, ok, text)
		return value.FloatString(schema.MaxPrecision)
	case kind == schema.Timestamp:
		value, err := time.ParseInLocation(time.DateTime, strings.TrimRight(text, " UTCZ"), zone)
		require.NoError(t, err)
		return value.UTC().String()
	}
	return text
}

// misread returns each column and value that came back as something else.
func misread(t *testing.T, e *edgeFile, rows [][]string, zone *time.Location) (wrong []string) {
	require.Len(t, rows, e.rows, e.settings)
	columns := edgeColumns(t)
	for row, got := range rows {
		for i, want := range edgeRow(row) {
			if kind := columns[i].Type.Kind; canonical(t, kind, want, time.UTC) != canonical(t, kind, got[i], zone) {
				wrong = append(wrong, fmt.Sprintf("%s %s as %s", columns[i].Name, want, got[i]))
			}
		}
	}
	slices.Sort(wrong)
	return slices.Compact(wrong)
}

// An edgeFilter is a filter, and the rows that pass it.
type edgeFilter struct {
	testcluster.Filter
	column schema.Column
	ids    []string
}

func (p edgeFilter) String() string { return p.Column + " " + p.Operator + " " + p.Value }

func edgeFilters(t *testing.T, e *edgeFile) (all []edgeFilter) {
	for column, c := range edgeColumns(t)[1:] {
		add := func(operator string, at int, passes func(int) bool) {
			p := edgeFilter{Filter: testcluster.Filter{Column: c.Name, Operator: operator, Value: edges[column].values[at]}, column: c}
			for row := range e.rows {
				if passes(edgeAt(column, row)) {
					p.ids = append(p.ids, strconv.Itoa(row))
				}
			}
			all = append(all, p)
		}
		last := len(edges[column].values) - 1
		for at, value := range edges[column].values {
			if !strings.Contains(value, "\n") {
				add("=", at, func(i int) bool { return i == at })
			}
		}
		add("<", last, func(i int) bool { return i >= 0 && i < last })
		add(">", last-1, func(i int) bool { return i == last })
		add("isnull", 0, func(i int) bool { return i < 0 })
	}
	return all
}
