package compact

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/config"
)

func TestDailyTakesOneTurnADay(t *testing.T) {
	r, state := newRig(t), filepath.Join(t.TempDir(), "state")
	midnight := time.Now().Truncate(24 * time.Hour).Add(48 * time.Hour)
	at := func(sinceMidnight time.Duration) []Outcome {
		r.env.Now = func() time.Time { return midnight.Add(sinceMidnight) }
		require.NoError(t, Daily(t.Context(), r.env, state, []*config.Compaction{r.Compaction}))
		outcomes, err := History(state)
		require.NoError(t, err)
		return outcomes
	}
	assert.Contains(t, at(3 * time.Hour)[0].Error, "no such file")
	r.fill("a", 3)
	assert.Len(t, at(4*time.Hour-time.Second), 1)
	assert.Equal(t, Outcome{Table: r.Table, Time: midnight.Add(4 * time.Hour).UTC(), Before: Count{3, 39}, After: Count{1, 21}}, at(4 * time.Hour)[1])
	r.fill("b", 2)
	assert.Len(t, at(26*time.Hour-time.Second), 2)
	assert.Equal(t, 2, at(26 * time.Hour)[2].After.Files)

	require.NoError(t, os.WriteFile(filepath.Join(state, historyName), []byte(`{"version": 2}`), 0o644))
	assert.ErrorContains(t, Daily(t.Context(), r.env, state, []*config.Compaction{r.Compaction}), "upgrade baler")
}

func TestHistoryIsBoundedForEachTable(t *testing.T) {
	outcomes := []Outcome{{Table: "quiet"}}
	for i := range remembered + 5 {
		outcomes = remember(outcomes, Outcome{Table: "busy", After: Count{Files: i}})
	}
	assert.Len(t, outcomes, remembered+1)
	assert.Equal(t, []Outcome{{Table: "quiet"}, {Table: "busy", After: Count{Files: 5}}}, outcomes[:2])
}
