//go:build cluster

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/control"
	"github.com/baler/baler/internal/testing/feedtest"
	"github.com/baler/baler/internal/testing/testcluster"
	"github.com/baler/baler/internal/verify"
)

// runScript returns the rows of a script's last statement.
func runScript(spark *testcluster.Session, script string) (rows [][]string) {
	for statement := range strings.SplitSeq(strings.TrimSuffix(strings.TrimSpace(script), ";"), ";") {
		rows = spark.SQL("%s", statement)
	}
	return rows
}

func verdicts(rows [][]string) (found []string) {
	for _, row := range rows {
		found = append(found, row[0]+" "+row[1])
	}
	return found
}

func TestVerifySQLGivesTheSameFiguresInSpark(t *testing.T) {
	m := testcluster.Hive(t, testcluster.Hive2)
	for name, keys := range map[string]string{
		"keep latest": "dedup: {key: [event_id, region]}",
		"keep first":  "dedup: {key: [event_id, region], keep: first}, partition_by: [dt], partition_from: event_ts",
	} {
		t.Run(name, func(t *testing.T) {
			spark, table := testcluster.Hive(t, testcluster.Hive2).Spark(), testcluster.TableName()
			spark.SQL("SET spark.sql.shuffle.partitions=1")
			rig := feedtest.NewRig(t, keys, fmt.Sprintf("hive: {metastore: '%s', table: %s}", m.URI, table))
			shape := feedtest.Usual(1)
			shape.Regions, shape.Rejects = 2, 0.02
			rig.Land(feedtest.Generate(shape)...)
			baler(t, 0, "hive", "ddl", "--apply", "-c", rig.ConfigFile())
			baler(t, control.ExitFound, "replay", "-c", rig.ConfigFile())

			script := baler(t, 0, "verify", "--sql", "-c", rig.ConfigFile()).stdout
			rows, report := runScript(spark, script), balerJSON[verify.Report](t, 0, "verify", "-c", rig.ConfigFile())
			require.Len(t, rows, 2)
			for i, p := range report.Periods {
				want := fmt.Sprint(p.Name, " agree ", p.Source.Rows-p.Accounted.Rejects, p.Table.Rows, p.Table.Rows, p.Source.Keys, p.Table.Keys)
				assert.Equal(t, want, strings.Join(append(rows[i][:2:2], rows[i][3:8]...), " "))
				assert.Subset(t, rows[i], []string{p.LandedSums["amount"], p.Table.Sums["amount"], p.Table.Times["event_ts"].Min})
			}

			files := rig.Files()
			require.NoError(t, rig.Table.RemoveAll(files[len(files)-1].Path))
			spark.SQL("REFRESH TABLE %s", table)
			assert.Equal(t, []string{"2024-03-01 agree", "2024-03-02 differ"}, verdicts(runScript(spark, script)))
		})
	}
}

func TestVerifySQLKeepsNamesAndValuesAsText(t *testing.T) {
	m, table := testcluster.Hive(t, testcluster.Hive2), testcluster.TableName()
	spark, p := m.Spark(), project{t, t.TempDir()}
	spark.SQL("SET spark.sql.shuffle.partitions=1")
	const landing, null = "it's; $here", `n/a'); --\`
	p.write("baler.yaml", fmt.Sprintf(`{feeds: {events: {landing: %q, table: table, timezone: Europe/Berlin, hive: {metastore: '%s', table: %s},
		columns: [select string, order timestamp, 'table decimal(9,2)', where boolean, from date, größe double],
		dedup: {key: select, order_by: order}, input: {delimiter: ';', nulls: [%q]}}}}`, landing, m.URI, table, null))
	drop := filepath.Join(landing, "dt=2026-03-01/hour=7/a.csv")
	content := "\uFEFFSelect;Order;Table;Where;From;Größe\n" +
		"a;2026-03-01T08:00:00Z;1.5;yes;2026-02-01;1e3\n" +
		"a;2026-03-01 08:30:00;2.5;no;2026-02-01;2\n" +
		"\"b;\"\"1\";2026-03-01T10:00:00.25+02:00;\"" + null + "\";;\\N;0.1\n" +
		"c;2026-03-01 07:00:00;1.005;;;\n"
	p.write(drop, content)
	p.run(0, "hive", "ddl", "--apply")
	p.run(control.ExitFound, "replay")

	script := p.run(0, "verify", "--sql", "--hourly", "--from", "2026-03-01", "--to", "2026-03-01")
	rows := runScript(spark, script)
	require.Len(t, rows, 1)
	assert.Equal(t, []string{"2026-03-01 07", "agree", "0.333333", "3", "2", "2"}, rows[0][:6])

	require.NoError(t, os.WriteFile(p.path(drop), []byte(strings.Replace(content, "1.5;", "1.51;", 1)), 0o644))
	script = p.run(0, "verify", "--sql", "--source-table", table+"_drops")
	assert.NotContains(t, script, "CREATE")
	spark.SQL("REFRESH TABLE %s_drops", table)
	assert.Equal(t, []string{"2026-03-01 differ"}, verdicts(runScript(spark, script)))
}
