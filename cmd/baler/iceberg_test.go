package main

import (
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/control"
	"github.com/baler/baler/internal/monitor"
	"github.com/baler/baler/internal/report"
	"github.com/baler/baler/internal/testing/icebergtest"
	"github.com/baler/baler/internal/verify"
)

func TestTheManualsThreeIcebergCommands(t *testing.T) {
	t.Chdir(t.TempDir())
	p := project{t, "."}
	p.write(hourSeven+"a.csv", "event_id,amount\na,1\na,1\nb,2\n")
	assert.EqualValues(t, 2, balerJSON[report.Summary](t, 0, "replay", "landing", "table", "--format", "iceberg").Published)
	assert.Contains(t, baler(t, 0, "verify", "landing", "table").stdout, "agrees with its drops")

	p.write(hourSeven+"b.csv", "event_id,amount\nb,2\nc,3\n")
	sidecar := startSidecar(t, "landing", "table", "--listen", "")
	baler(t, 0, "replay", "landing", "table") // the sidecar does this, and need not wait for the drop to settle
	assert.Equal(t, "3", icebergtest.Engine{T: t, Dir: "table"}.Table().CurrentSnapshot().Summary.Properties["total-records"])
	assert.Zero(t, sidecar.stop(syscall.SIGTERM))
}

func TestEveryCommandWorksOnIceberg(t *testing.T) {
	p := project{t, t.TempDir()}
	p.write(hourSeven+"a.csv", "event_id,amount\n"+linesOf(9, "e%d,1.50"))
	assert.Contains(t, baler(t, 0, p.initArgs("--format", "iceberg")...).stdout, "format: iceberg")
	assert.Contains(t, p.run(0, "validate"), "valid")
	p.run(0, "replay")
	require.FileExists(t, p.path("table/metadata/version-hint.text"))
	assert.Contains(t, p.run(0, "validate"), "valid")
	assert.Contains(t, p.run(control.ExitUsage, "validate", "--format", "hive"), "the table was written with iceberg")

	p.write(hourSeven+"b.csv", "event_id,amount\ne1,2.50\nfine,oops\n")
	p.run(control.ExitFound, "replay")
	assert.Contains(t, baler(t, control.ExitFound, p.args("rejects", "list")...).stdout, "1 reject in 1 drop")
	assert.Equal(t, "rejects", balerJSON[monitor.Health](t, control.ExitFound, p.args("health")...).Alerts[0].Name)
	p.configure("format: iceberg, input: {nulls: [oops]}")
	assert.Regexp(t, "published +1", p.run(0, "rejects", "retry"))

	stored, err := filepath.Glob(p.path("table/data/*/*.parquet"))
	require.NoError(t, err)
	require.Greater(t, len(stored), 1, "replaced files stay while their snapshots do")
	assert.Contains(t, anywhere(t, 0, "inspect", p.path("table")), "1 file")

	icebergtest.Engine{T: t, Dir: p.path("table")}.Delete(icebergtest.MergeOnRead, "event_id", "e2")
	p.run(0, "replay", "--rebuild", "--from", "2026-03-01", "--to", "2026-03-01")
	assert.Regexp(t, "amended +other writers have deleted 1 row", p.run(0, "status"))
	assert.EqualValues(t, 1, balerJSON[verify.Report](t, 0, p.args("verify")...).Total.Accounted.Deleted)
}
