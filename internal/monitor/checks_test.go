package monitor

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheProbeRunsOnScheduleWithNoShell(t *testing.T) {
	r := newRig(t)
	runs := filepath.Join(r.Dir, "runs")
	r.Configure(fmt.Sprintf(`alerts: {probe: {command: [sh, -c, 'echo "$BALER_FEED $1" >> "$0"', %q, "a; $(b) *"]}}`, runs))
	for _, wait := range []time.Duration{0, 14 * time.Minute, time.Minute} {
		r.check(wait)
	}
	text, err := os.ReadFile(runs)
	require.NoError(t, err)
	assert.Equal(t, "events a; $(b) *\nevents a; $(b) *\n", string(text))
}

func TestP95ForgivesOneRunInTwentyAndKeepsFew(t *testing.T) {
	r := newRig(t, `alerts: {probe: {command: ["true"]}}`)
	store := func(slow, fast int) {
		var c checks
		for i := range slow + fast {
			c.Probes = append(c.Probes, probeRun{At: r.Clock.Now(), Seconds: 30})
			if i < slow {
				c.Probes[i].Seconds = 31
			}
		}
		require.NoError(t, c.save(r.Feed().Dir()))
	}
	store(1, 19)
	assert.Empty(t, r.health().Alerts)
	store(2, 18)
	assert.Equal(t, []string{"slow_probe"}, names(r.health().Alerts))
	r.Clock.Advance(probeWindow)
	assert.Empty(t, r.health().Alerts)

	store(0, maxProbes)
	r.check(0)
	assert.Len(t, r.facts().checks.Probes, maxProbes)
}

func TestStoredChecksThatAreDamagedOrNewer(t *testing.T) {
	r := newRig(t, `alerts: {probe: {command: ["true"]}}`)
	dir := r.Feed().Dir()
	file := filepath.Join(dir, checksFile)
	require.NoError(t, os.WriteFile(file, []byte(`{"version": 1, "pro`), 0o600))
	r.check(0)
	assert.Contains(t, names(r.health().Passed), "slow_probe")

	const newer = `{"version": 2, "probes": "otherwise"}`
	require.NoError(t, os.WriteFile(file, []byte(newer), 0o600))
	r.restart()
	r.check(0)
	_, err := loadChecks(dir)
	assert.ErrorContains(t, err, "upgrade baler")
	text, _ := os.ReadFile(file)
	assert.Equal(t, newer, string(text))
}

func TestAVerifyThatDoesNotFinishIsTriedAgain(t *testing.T) {
	r := newRig(t, `alerts: {verify_at: "04:00"}`)
	r.drop(0, 5, 0)
	r.at(6)
	r.Replay()
	away := r.Config.Table + ".away"
	require.NoError(t, os.Rename(r.Config.Table, away))
	r.check(0)
	require.Equal(t, []string{"check_failed"}, names(r.health().Alerts))
	require.NoError(t, os.Rename(away, r.Config.Table))
	r.check(time.Hour)
	assert.Empty(t, r.health().Alerts)
	assert.Contains(t, r.get("/"), "2024-03-01 matches")

	before := r.facts().checks.Verified
	r.restart()
	r.check(time.Hour)
	assert.True(t, before[0].At.Equal(r.facts().checks.Verified[0].At), "a day is verified once")
}

func TestAPageThatIsNoNameNodesIsNotTakenForAnEmptyQueue(t *testing.T) {
	for page, complaint := range map[string]string{`{"beans": []}`: "not a NameNode's", "<html>": "read the JMX page"} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, page) }))
		queues := askNameNodes(t.Context(), []string{server.URL})
		server.Close()
		assert.ErrorContains(t, queues[0].err, complaint)
	}
}
