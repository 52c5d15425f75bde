package monitor

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/backfill"
	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/testing/feedtest"
	"github.com/baler/baler/internal/testing/testenv"
)

// A story takes a real feed into trouble and out again. At each step it names all alerts that fire.
type story func(r *rig, expect func(alerts ...string))

var stories = map[string]story{
	"failing": func(r *rig, expect func(...string)) {
		require.NoError(r.T, os.WriteFile(r.Config.Table, nil, 0o644))
		r.drop(0, 5, 0)
		require.Error(r.T, r.Feed().Pass(r.T.Context()))
		r.Clock.Advance(15 * time.Minute)
		require.Error(r.T, r.Feed().Pass(r.T.Context()))
		expect()
		r.Clock.Advance(time.Second)
		expect("failing")
		require.NoError(r.T, os.Remove(r.Config.Table))
		r.Pass()
	},
	"stalled": func(r *rig, expect func(...string)) {
		r.drop(0, 5, 0)
		r.Pass()
		r.Clock.Advance(2 * time.Hour)
		expect()
		r.Clock.Advance(time.Second)
		expect("stalled")
		r.Pass()
	},
	"silent": func(r *rig, expect func(...string)) {
		r.Configure("alerts: {max_silence: 6h}")
		r.drop(0, 5, 0)
		r.Replay()
		r.restart()
		r.PassAfter(6*time.Hour + time.Second)
		expect("silent")
		r.drop(6, 5, 0)
		r.Pass()
	},
	"lost_events": func(r *rig, expect func(...string)) {
		r.drop(0, 5, 0)
		r.Replay()
		require.NoError(r.T, r.Table.RemoveAll(r.Files()[0].Path))
		require.NoError(r.T, os.Rename(r.Config.Landing, r.Config.Landing+".away"))
		require.NoError(r.T, r.Landing.MkdirAll("."))
		r.Pass()
		expect("lost_events")
		r.Replay()
		r.restart()
		expect("lost_events")
		_, err := r.Feed().Replay(r.T.Context(), backfill.Options{Range: schema.Always, AcceptLoss: true}, nil)
		require.NoError(r.T, err)
	},
	"blocked_partitions": func(r *rig, expect func(...string)) {
		r.drop(0, 5, 0)
		r.Replay()
		stray := filepath.Join(r.Config.Table, path.Dir(r.Files()[0].Path), "notes.txt")
		require.NoError(r.T, os.WriteFile(stray, []byte("hello"), 0o644))
		r.Pass()
		expect("blocked_partitions")
		r.restart()
		r.Pass()
		expect("blocked_partitions")
		require.NoError(r.T, os.Remove(stray))
		r.Pass()
	},
	"verify_mismatch": func(r *rig, expect func(...string)) {
		r.Configure(`alerts: {verify_at: "04:00"}`)
		r.drop(0, 5, 1)
		r.at(5)
		r.Replay()
		r.drop(1, 2, 0)
		r.check(59 * time.Minute)
		expect()
		r.check(time.Minute)
		expect("verify_mismatch")
		r.restart()
		r.check(24 * time.Hour)
		expect("verify_mismatch")
		r.Replay()
		r.check(time.Minute)
	},
	"rejects": func(r *rig, expect func(...string)) {
		r.Land(feedtest.NewDrop(0, "bad.csv", feedtest.Copy("a", 0, "1.00"), feedtest.Copy("b", 0, "much")))
		r.Replay()
		r.restart()
		r.Clock.Advance(24*time.Hour - time.Second)
		expect("rejects")
		r.Clock.Advance(time.Second)
		expect()
		r.Land(feedtest.NewDrop(24, "odd.csv", feedtest.Copy("c", 0, "unknown")))
		r.Replay()
		expect("rejects")
		r.Configure("input: {nulls: [unknown]}")
		_, err := r.Feed().RetryRejects(r.T.Context())
		require.NoError(r.T, err)
	},
	"new_columns": func(r *rig, expect func(...string)) {
		r.Configure("columns: [event_id string]")
		r.Write("dt=2024-03-01/hour=22/a.csv", "event_id,coupon\na,spring\n")
		r.Replay()
		r.restart()
		expect("new_columns")
		r.Configure("columns: [event_id string, coupon string]")
	},
	"unregistered": func(r *rig, expect func(...string)) {
		up := filepath.Join(r.Dir, "up")
		r.Configure(fmt.Sprintf("on_publish: [test, -e, %q]", up))
		r.drop(0, 5, 0)
		r.Replay()
		expect("unregistered")
		require.NoError(r.T, os.WriteFile(up, nil, 0o644))
		r.Pass()
	},
	"too_many_files": func(r *rig, expect func(...string)) {
		r.Configure("alerts: {max_files: 2, min_mean_size: 1kB}")
		tinyFilesThenGoodOnes(r, func() { expect("too_many_files") })
	},
	"small_files": func(r *rig, expect func(...string)) {
		tinyFilesThenGoodOnes(r, func() { expect("small_files") })
	},
	"duplicates_high": func(r *rig, expect func(...string)) {
		oddDayThenUsualOne(r, 8, func() { expect("duplicates_high") })
	},
	"duplicates_low": func(r *rig, expect func(...string)) {
		oddDayThenUsualOne(r, 3, func() { expect("duplicates_low") })
	},
	"namenode_queue": func(r *rig, expect func(...string)) {
		url, queue := fakeNameNode(r.T)
		r.Configure("alerts: {namenode: {jmx: '" + url + "'}}")
		queue.Store(200)
		r.check(0)
		expect()
		queue.Store(201)
		r.check(time.Minute)
		expect("namenode_queue")
		queue.Store(3)
		r.check(time.Minute)
	},
	"slow_probe": func(r *rig, expect func(...string)) {
		r.Configure(`alerts: {probe: {command: [sleep, "600"], timeout: 50ms, max_p95: 40ms}}`)
		r.check(0)
		r.restart()
		expect("slow_probe")
		r.Configure(`alerts: {probe: {command: ["true"], max_p95: 1m}}`)
		r.check(24 * time.Hour)
		assert.Contains(r.T, names(r.health().Passed), "slow_probe")
	},
	"check_failed": func(r *rig, expect func(...string)) {
		url, queue := fakeNameNode(r.T)
		up := filepath.Join(r.Dir, "up")
		r.Configure(fmt.Sprintf("alerts: {namenode: {jmx: %q}, probe: {command: [test, -e, %q]}}", url, up))
		r.check(0)
		expect("check_failed")
		require.NoError(r.T, os.WriteFile(up, nil, 0o644))
		queue.Store(-1)
		r.check(15 * time.Minute)
		expect("check_failed")
		queue.Store(0)
		r.check(time.Minute)
	},
}

func tinyFilesThenGoodOnes(r *rig, between func()) {
	r.Configure("flush: {size: 4kB}")
	r.drop(0, 500, 0)
	r.Replay()
	r.Configure("flush: {size: 200MB}")
	between()
	r.drop(2, 500, 0)
	r.at(26)
	r.Replay()
}

func oddDayThenUsualOne(r *rig, duplicates int, between func()) {
	r.Configure("alerts: {min_duplicates: 2.0%, max_duplicates: 3.0%}")
	r.drop(0, 200-duplicates, duplicates)
	r.drop(2, 195, 5)
	r.Replay()
	assert.Empty(r.T, r.health().Alerts, "a day is judged when it is over")
	r.at(2)
	between()
	r.at(26)
}

// Every story is judged three times: by `baler health`, by the sidecar, and by the Prometheus rules
// from what the sidecar exports.
func TestEachAlertFiresAndClears(t *testing.T) {
	var scraped [][]step
	for _, name := range config.AlertNames {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			var steps []step
			expect := func(alerts ...string) {
				t.Helper()
				found := r.health().Alerts
				for _, alert := range found {
					t.Log(alert.Message)
				}
				require.Equal(t, alerts, names(found), "health")
				require.Equal(t, alerts, names(r.facts().health().Alerts), "the sidecar")
				steps = append(steps, step{r.get("/metrics"), alerts})
			}
			expect()
			require.Contains(t, stories, name)
			stories[name](r, expect)
			require.True(t, slices.ContainsFunc(steps, func(s step) bool { return slices.Contains(s.alerts, name) }))
			expect()
			scraped = append(scraped, steps)
		})
	}
	t.Run("promtool", func(t *testing.T) { testRules(t, scraped) })
}

func TestEveryAlertIsNamedAndExplained(t *testing.T) {
	manual, err := os.ReadFile(testenv.Project("docs/operations.md"))
	require.NoError(t, err)
	var named []string
	for _, rule := range rules {
		named = append(named, rule.name)
		assert.Contains(t, string(manual), "| `"+rule.name+"`")
		assert.Contains(t, string(manual), "`"+rule.metric+"`")
	}
	assert.Equal(t, config.AlertNames, named)
}

func TestAnIgnoredAlertKeepsItsMeasureAndLosesItsLimit(t *testing.T) {
	r := newRig(t, "alerts: {ignore: [stalled]}")
	r.drop(0, 5, 0)
	r.Pass()
	r.Clock.Advance(3 * time.Hour)
	assert.Empty(t, r.health().Alerts)
	assert.Equal(t, "10800", series(r.get("/metrics"))[`baler_lag_seconds{feed="events"}`])
	assert.NotContains(t, r.get("/metrics"), "baler_lag_limit_seconds")
}

func TestARejectThatIsWithdrawnNoLongerAlerts(t *testing.T) {
	r := newRig(t, "columns: [event_id string, amount int]")
	r.Write("dt=2024-03-01/hour=22/old.csv", "event_id,amount\nx,many\n")
	r.Replay()
	r.at(48)
	r.Write("dt=2024-03-01/hour=22/a.csv", "event_id,amount\na,1\nb,-")
	r.Replay()
	require.Equal(t, []string{"rejects"}, names(r.health().Alerts))
	rejected := series(r.get("/metrics"))[`baler_rows_total{feed="events",outcome="rejected"}`]

	r.Write("dt=2024-03-01/hour=22/a.csv", "event_id,amount\na,1\nb,-12\n")
	r.Replay()
	assert.Empty(t, r.health().Alerts)
	assert.EqualValues(t, 1, r.Status().Rejects)
	assert.Equal(t, rejected, series(r.get("/metrics"))[`baler_rows_total{feed="events",outcome="rejected"}`], "a counter never falls")
}
