package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/control"
	"github.com/baler/baler/internal/report"
)

func TestRejectsCommandsWorkOnADamagedLog(t *testing.T) {
	const file = "000001.v2.jsonl.gz"
	p := newProject(t, amounts)
	p.write(hourSeven+"a.csv", "event_id,amount\na,1.005\n")
	p.run(control.ExitFound, "replay")
	require.NoError(t, os.Truncate(p.path("table/.baler/rejects/"+file), 100))
	require.NoError(t, os.Remove(p.path(hourSeven+"a.csv"))) // or the next replay would mend the log
	p.write(hourSeven+"b.csv", "amount,event_id\n2.005,b\n3.005,c\n")
	p.run(control.ExitFound, "replay")

	list := balerJSON[report.RejectList](t, control.ExitFound, p.args("rejects", "list")...)
	assert.Contains(t, list.Damage, file)
	require.Equal(t, 2, list.Rejects)
	for _, example := range list.Groups[0].Examples {
		assert.Equal(t, "amount,event_id", strings.TrimSpace(string(example.Header)))
	}

	p.configure(amounts + "input: {round: true}")
	retried := baler(t, control.ExitFound, p.args("rejects", "retry")...).stdout
	assert.Regexp(t, "(?s)published +2.*still open +0.*damaged.*"+file+".*backup", retried)
	assert.Regexp(t, "(?s)damaged.*"+file+".*backup", baler(t, control.ExitFound, p.args("rejects", "list")...).stdout)
}
