package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/control"
	"github.com/baler/baler/internal/rejects"
	"github.com/baler/baler/internal/report"
	"github.com/baler/baler/internal/testing/feedtest"
)

func TestEveryCommandTellsOfLostRejectsUntilTheyAreAccepted(t *testing.T) {
	for name, harm := range map[string]func(string) error{"deleted": os.Remove, "damaged": func(name string) error { return os.Truncate(name, 100) }} {
		t.Run(name, func(t *testing.T) {
			r := feedtest.NewRig(t, "input: {after_publish: delete, retain: 0s}, alerts: {ignore: [stalled, silent, rejects]}")
			file := "--config=" + r.ConfigFile()
			r.Land(feedtest.NewDrop(0, "a.csv", feedtest.Copy("a", 1, "1.00"), feedtest.Copy("b", 1, "many")))
			baler(t, control.ExitFound, "replay", file)
			baler(t, 0, "verify", file)
			require.NoError(t, harm(filepath.Join(r.Config.Table, rejects.Dir, "000001.v2.jsonl.gz")))
			assert.Regexp(t, `(?s)lost_rejects \(1\).*a\.csv`, baler(t, control.ExitFound, "verify", file).stdout, "it needs no replay to notice")

			for _, result := range []string{
				baler(t, control.ExitFound, "replay", file).stdout, baler(t, 0, "status", file).stdout, baler(t, control.ExitFound, "rejects", "retry", file).stdout,
			} {
				assert.Regexp(t, `(?s)lost +1 reject of .*a\.csv.*--accept-loss`, result)
			}
			assert.Equal(t, 1, balerJSON[report.Status](t, 0, "status", file).LostRejects)
			assert.Regexp(t, "lost_events +The log of rejects lacks 1 reject", baler(t, control.ExitFound, "health", file).stdout)
			baler(t, control.ExitFound, "verify", file)

			assert.Regexp(t, "written off +1 reject", baler(t, 0, "replay", "--accept-loss", file).stdout)
			for _, command := range []string{"replay", "health", "verify"} {
				baler(t, 0, command, file)
			}
			baler(t, 0, "rejects", "list", file)
		})
	}
}
