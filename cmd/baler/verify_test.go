package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/control"
	"github.com/baler/baler/internal/verify"
)

func TestVerifyPrintsBothSidesAndItsVerdict(t *testing.T) {
	p := newProject(t, "columns: [event_id string, 'revenue decimal(9,2)']")
	p.write("landing/dt=2026-03-01/hour=23/a.csv", "a,1.50\nb,2.00\n")
	p.write("landing/dt=2026-03-02/hour=00/a.csv", "a,1.75\nc,4.00\n")
	assert.Contains(t, p.run(control.ExitFailed, "verify"), "nothing to verify")
	p.run(0, "replay")
	assert.Regexp(t, `2026-03-02 +drops +table
  rows +2 +1
  distinct keys +2 +1
  duplicate share +0.00% +0.00%
  sum\(revenue\), all copies +5.75 +-
  sum\(revenue\) +4.00 +4.00
  checksum +\w{16} +\w{16}
  accounted +homed elsewhere 1
(?s:.*)The table agrees with its drops.
$`, p.run(0, "verify"))

	p.write("landing/dt=2026-03-02/hour=05/b.csv", "\"d\x1b[2J\",8.00\ne,1.00\n")
	printed := baler(t, control.ExitFound, p.args("verify")...).stdout
	assert.Contains(t, printed, "  key \"d\\x1b[2J\"\n    drop dt=2026-03-02/hour=05/b.csv, row 1\n")
	assert.Contains(t, printed, "The table differs from its drops: 2 mismatches.")

	report := balerJSON[verify.Report](t, 0, p.args("verify", "--hourly", "--from", "2026-03-02", "--to", "2026-03-02T04", "--around", "3d")...)
	require.Len(t, report.Periods, 1)
	assert.Equal(t, "2026-03-02T00", report.Periods[0].Name)
}

func TestVerifySQLNeedsNoTableAndRefusesWhatItCannotSay(t *testing.T) {
	p := newProject(t, "columns: [event_id string, at timestamp]")
	assert.Contains(t, p.run(0, "verify", "--sql", "--source-table", "web.raw"), "FROM `web`.`raw`")
	assert.Contains(t, p.run(control.ExitUsage, "verify", "--sql", "--source-table", "raw; DROP TABLE x"), "not a Hive table's name")
	assert.Contains(t, p.run(control.ExitUsage, "verify", "--source-table", "web.raw"), "is for --sql")
	p.configure("columns: [event_id string, at timestamp], input: {formats: {at: dd.MM.yyyy}}")
	assert.Contains(t, p.run(control.ExitUsage, "verify", "--sql"), "input.formats")
}
