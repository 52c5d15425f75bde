// Package stage has what all stages of a feed share: the outside world, the vitals, and the kinds of failure.
package stage

import (
	"log/slog"
	"sync"
	"time"

	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/storage/backend"
)

// Env is what a feed takes from the outside world.
type Env struct {
	Log *slog.Logger
	Now func() time.Time
	// Open opens the landing area, the table and the state's folder.
	Open func(location string, options storage.Options) (storage.FS, error)
	// Intercept, if it is set, is called around each transaction of the state, so that a test can fail it.
	Intercept func(commit func() error) error
	// Readers is how many drops are read at once. Zero means one to a core.
	Readers int
}

// System returns the real world.
func System(log *slog.Logger) Env { return Env{Log: log, Now: time.Now, Open: backend.Open} }

// WarnAgain is how long a warning is not repeated.
const WarnAgain = time.Hour

// Ties are what the stages of one feed share. Any goroutine may use them.
type Ties struct {
	Env
	mu     sync.Mutex
	vitals Vitals
	// tasks has the time at which each occasional task last ran.
	tasks map[string]time.Time
}

// NewTies returns those of a feed that has done nothing yet.
func NewTies(env Env) *Ties { return &Ties{Env: env, tasks: map[string]time.Time{}} }

// Every reports whether a task has not run for a period, and takes it that it now does.
func (t *Ties) Every(period time.Duration, task string) bool {
	due := !t.RanWithin(period, task)
	if due {
		t.Ran(task)
	}
	return due
}

// RanWithin takes a clock that was set back for one that has gone on.
func (t *Ties) RanWithin(period time.Duration, task string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	last, ran := t.tasks[task]
	return ran && t.Now().Sub(last).Abs() < period
}

// Ran notes that a task has just run.
func (t *Ties) Ran(task string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.tasks[task] = t.Now()
}

// MakeDue has a task run at its next chance.
func (t *Ties) MakeDue(task string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.tasks, task)
}

// Vitals returns them as they now are.
func (t *Ties) Vitals() Vitals {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.vitals
}

// Note changes the vitals.
func (t *Ties) Note(change func(*Vitals)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	failed := t.vitals.Failure() != nil
	if change(&t.vitals); t.vitals.Failure() == nil {
		t.vitals.FailingSince = time.Time{}
	} else if !failed {
		t.vitals.FailingSince = t.Now()
	}
}

// Vitals are what only the running process knows of a feed.
type Vitals struct {
	Running, AnnounceFailed    bool
	LastSuccess, LastPublished time.Time
	RunningSince, FailingSince time.Time
	// IntakeFailure and PublishFailure are those of each side's last pass.
	IntakeFailure, PublishFailure error
	Drift                         Drift
}

// Failure returns the graver of the two.
func (v *Vitals) Failure() error {
	if v.IntakeFailure != nil && (v.PublishFailure == nil || IsSkipped(v.PublishFailure) && !IsSkipped(v.IntakeFailure)) {
		return v.IntakeFailure
	}
	return v.PublishFailure
}

// Drift is how the drops have strayed from the table's columns since the process started.
type Drift struct {
	Added   []string  `json:"added,omitempty"`
	AddedAt time.Time `json:"added_at,omitzero"`
	// Missing counts the drops that lacked a column.
	Missing int `json:"missing"`
}
