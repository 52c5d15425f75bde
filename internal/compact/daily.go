package compact

import (
	"context"
	"slices"
	"time"

	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/panics"
	"github.com/baler/baler/internal/stage"
	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/storage/local"
	"github.com/baler/baler/internal/versioned"
)

const (
	historyName = "compactions.json"
	// remembered is the number of outcomes that the history holds for each table.
	remembered = 60
	retryAfter = time.Hour
)

// An Outcome is one of the sidecar's compactions of a table.
type Outcome struct {
	Table  string    `json:"table"`
	Time   time.Time `json:"time"`
	Before Count     `json:"before"`
	After  Count     `json:"after"`
	Error  string    `json:"error,omitempty"`
}

type history struct {
	Version  int       `json:"version"`
	Outcomes []Outcome `json:"outcomes"`
}

// History returns the outcomes that are recorded in the configuration's state folder, oldest first.
// It can be called at any time, from any process.
func History(state string) ([]Outcome, error) {
	var h history
	err := versioned.Read(local.Dir(state), historyName, formatVersion, &h)
	return h.Outcomes, storage.UnlessMissing(err)
}

// Daily compacts each table that has not had its turn since its time of day, or whose turn failed
// an hour ago, and records the outcome. The caller repeats it.
func Daily(ctx context.Context, env stage.Env, state string, tables []*config.Compaction) error {
	if len(tables) == 0 {
		return nil
	}
	outcomes, err := History(state)
	for _, table := range tables {
		if err != nil || !due(table, outcomes, env.Now()) {
			continue
		}
		report := new(Report)
		failure := panics.Catch(func() (err error) {
			report, err = Run(ctx, env, table, nil, Apply)
			return err
		})
		if ctx.Err() != nil {
			return nil // it is still due at the next start
		}
		outcome := Outcome{Table: table.Name(), Time: env.Now().UTC(), Before: report.Before, After: report.After}
		log := env.Log.With("table", outcome.Table, "files_before", outcome.Before.Files, "files_after", outcome.After.Files)
		if failure != nil {
			outcome.Error = failure.Error()
			log.Error("daily compaction failed", "cause", failure, "retry_in", retryAfter)
		} else {
			log.Info("daily compaction done")
		}
		outcomes = remember(outcomes, outcome)
		fsys := local.Dir(state)
		if err = fsys.MkdirAll("."); err == nil {
			err = storage.Replace(fsys, historyName+".draft", historyName, storage.JSON(history{formatVersion, outcomes}))
		}
	}
	return err
}

func due(table *config.Compaction, outcomes []Outcome, now time.Time) bool {
	turn := now.Add(-table.At.Duration).Truncate(24 * time.Hour).Add(table.At.Duration)
	for _, last := range slices.Backward(outcomes) {
		if last.Table == table.Name() && !last.Time.After(now) {
			return last.Time.Before(turn) || last.Error != "" && now.Sub(last.Time) >= retryAfter
		}
	}
	return true
}

func remember(outcomes []Outcome, latest Outcome) []Outcome {
	n, oldest := 0, 0
	for i, o := range slices.Backward(outcomes) {
		if o.Table == latest.Table {
			n, oldest = n+1, i
		}
	}
	if n >= remembered {
		outcomes = slices.Delete(outcomes, oldest, oldest+1)
	}
	return append(outcomes, latest)
}
