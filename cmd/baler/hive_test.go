package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/baler/baler/internal/control"
)

func TestHiveDDLNeedsNoMetastore(t *testing.T) {
	f := newProject(t, "columns: [event_id string], partition_by: [dt], hive: {table: analytics.clean}")
	assert.Equal(t, "CREATE EXTERNAL TABLE IF NOT EXISTS `analytics`.`clean` (\n  `event_id` string,\n  `hour` string\n)\n"+
		"PARTITIONED BY (`dt` string)\nSTORED AS PARQUET\nLOCATION 'file://"+f.dir+"/table';\n", f.run(0, "hive", "ddl"))
	assert.NoDirExists(t, filepath.Join(f.dir, "table"))
}

func TestHiveDDLTakesInferredColumnsFromTheTable(t *testing.T) {
	f := newProject(t, "")
	assert.Contains(t, f.run(control.ExitUsage, "hive", "ddl"), "run `baler replay` first")
	f.write("landing/dt=2026-03-01/hour=07/a.csv", "event_id,Page Name\na,home\n")
	f.run(0, "replay")
	assert.Contains(t, f.run(0, "hive", "ddl"), "`page_name` string")
}

func TestHiveUsage(t *testing.T) {
	f := newProject(t, "columns: [event_id string]")
	for line, want := range map[string]string{
		"ddl --apply":      "hive.metastore: is required",
		"sync":             "hive.metastore: is required",
		"rollback db.old":  "hive.metastore: is required",
		"cutover":          "name the one table",
		"cutover db.a;b":   "is not a Hive table's name",
		"cutover db.a two": "name the one table",
	} {
		assert.Contains(t, f.run(control.ExitUsage, strings.Fields("hive "+line)...), want)
	}
	f.write("baler.yaml", "feeds: {a: {landing: a, table: ta}, b: {landing: b, table: tb}}")
	assert.Contains(t, f.run(control.ExitUsage, "hive", "cutover", "old"), "add --feed with one of a, b")
}
