//go:build cluster

package main

import (
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/feed"
	"github.com/baler/baler/internal/stage"
	"github.com/baler/baler/internal/testing/testcluster"
)

// makeHours makes a folder for each hour of some days. An idle sidecar only lists them, so files
// would cost it nothing more.
func (s *hdfsSite) makeHours(until time.Time, days int, roots ...string) {
	var making sync.WaitGroup
	for _, root := range roots {
		client := s.cluster.Client()
		making.Go(func() {
			for hour := range days * 24 {
				dir := until.Add(-time.Duration(hour) * time.Hour).Format("/dt=2006-01-02/hour=15")
				assert.NoError(s.t, client.MkdirAll(s.cluster.Path(root)+dir, 0o755))
			}
		})
	}
	making.Wait()
}

// The feed's clock is simulated, and the calls are counted by the NameNode.
func TestIdleSidecarIsGentleOnTheNameNode(t *testing.T) {
	const days, poll = 90, 30 * time.Second
	s := newHDFSSite(t, testcluster.Plain(t), testcluster.Hive2).landOnHDFS()
	for _, key := range []string{"input", "flush", "storage"} {
		delete(s.keys, key)
	}
	s.create().makeHours(time.Now().UTC(), days, s.landing, s.table)
	cfg, err := config.Load(s.path("baler.yaml"), config.Overrides{})
	require.NoError(t, err)
	var ahead atomic.Int64
	env := stage.System(slog.New(slog.NewTextHandler(t.Output(), nil)))
	start := time.Now()
	env.Now = func() time.Time { return start.Add(time.Duration(ahead.Load())) }
	f, err := feed.Open(cfg.Feeds["events"], cfg.State, env)
	require.NoError(t, err)
	defer f.Close()
	callsIn := func(span, step time.Duration) float64 {
		before := s.cluster.Calls()
		for range span / step {
			ahead.Add(int64(step))
			require.NoError(t, f.Pass(t.Context()))
		}
		return float64(s.cluster.Calls() - before)
	}

	t.Logf("%.0f calls to start", callsIn(poll, poll))
	callsIn(10*time.Minute, poll)
	// A pass after a day's sleep does the daily upkeep, and more. The lock is renewed by a real timer.
	const day, lockRenewal = 24 * time.Hour, 20 * time.Second
	hourly, daily := callsIn(time.Hour, poll), callsIn(day, day)
	perSecond := hourly/time.Hour.Seconds() + daily/day.Seconds() + 1/lockRenewal.Seconds()
	t.Logf("%.0f calls an hour, %.0f more a day: at most %.2f a second", hourly, daily, perSecond)
	assert.Less(t, perSecond, 1.0)

	outside, old := s.landing+"/_late.csv", start.UTC().AddDate(0, 0, -days/2).Format("/dt=2006-01-02/hour=15/late.csv")
	s.write("late.csv", "1,1.00,late\n")
	s.cluster.Shell("-put", s.path("late.csv"), outside)
	s.cluster.Shell("-touch", "-t", "20200101:000000", outside)
	s.cluster.Shell("-mv", outside, s.landing+old)
	callsIn(20*poll, poll)
	status, err := f.Status()
	require.NoError(t, err)
	assert.EqualValues(t, 1, status.Rows, "a drop moved into an old hour is found within 20 polls")
}
