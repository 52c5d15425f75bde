package feed

import (
	"errors"
	"io/fs"
	"net"
	"strings"
	"syscall"
	"time"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/hive"
	"github.com/baler/baler/internal/panics"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/versioned"
	"github.com/baler/baler/writer"
)

// An Overview is a feed's status with the detail that alerts and the status page are made from.
type Overview struct {
	Status Status `json:"status"`
	// State is nil while the state cannot be read, and Status then has only what the process knows.
	State *Snapshot `json:"state"`
	// Trouble is the kind of Status.Error, in words that quote no value, if it is of a known kind.
	Trouble      string    `json:"trouble,omitempty"`
	FailingSince time.Time `json:"failing_since,omitzero"`
	RunningSince time.Time `json:"running_since,omitzero"`
	// Announcing means that a sidecar will announce the partitions, for all that it knows.
	Announcing bool `json:"announcing"`
	// Stranded are the folders of other states that have buffered rows for this table.
	Stranded []string `json:"stranded,omitempty"`
}

// A Snapshot is what the state knows of the table and of what waits for it.
type Snapshot struct {
	Daily      bool                `json:"daily"`
	Timezone   string              `json:"timezone"`
	Partitions []*buffer.Partition `json:"partitions"`
	Backlogs   []buffer.Backlog    `json:"backlogs"`
	Recent     buffer.Recent       `json:"recent"`
}

// Overview reads only the state, so it answers during an outage. Any goroutine may call it.
func (f *Feed) Overview() (*Overview, error) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	h := &f.health
	o := &Overview{FailingSince: h.failingSince, RunningSince: h.runningSince, Announcing: h.running && !h.announceFailed}
	o.Status = Status{
		Feed: f.cfg.Name, Landing: f.cfg.Landing, Table: f.cfg.Table,
		Running: h.running, Drift: h.drift, LastSuccess: h.lastSuccess, LastPublished: h.lastPublished,
	}
	if h.failure != nil {
		o.Status.Error, o.Trouble = h.failure.Error(), trouble(h.failure)
		if panics.In(h.failure) { // the stack is in the log
			o.Status.Error, _, _ = strings.Cut(o.Status.Error, "\n")
		}
	}
	o.Stranded = strandedStates(f.state.dir)
	if f.buffer == nil { // being opened again
		return o, nil
	}
	s, state := &o.Status, &Snapshot{Timezone: f.cfg.Timezone}
	if def := f.def(); def != nil {
		state.Daily, state.Timezone = def.Daily, def.Timezone
	}
	var errs [7]error
	var lostRejects map[string]int
	s.Counts, errs[0] = f.buffer.Counts()
	s.CompleteThrough, errs[1] = f.buffer.Complete()
	s.BufferBytes, s.IndexBytes, errs[2] = f.buffer.Sizes()
	state.Backlogs, errs[3] = f.buffer.Backlogs()
	state.Partitions, errs[4] = f.buffer.Partitions(schema.Always)
	state.Recent, errs[5] = f.buffer.Recent()
	lostRejects, errs[6] = f.buffer.LostRejects()
	s.RejectLosses, s.LostRejects = rejectLosses(lostRejects)
	s.addBacklogs(state.Backlogs, f.env.Now())
	s.addPartitions(state.Partitions, f.announces())
	err := errors.Join(errs[:]...)
	if err == nil {
		o.State = state
	}
	return o, err
}

func trouble(err error) string {
	switch {
	case panics.In(err):
		return "baler has met a bug of its own"
	case errors.Is(err, syscall.ENOSPC):
		return "a disk is full"
	case errors.Is(err, errBufferFull):
		return "the table cannot be written, and the buffer is full"
	case isA[*writer.LockedError](err):
		return "another baler holds the table"
	case isA[*config.Error](err) || isA[*hive.MismatchError](err):
		return "the settings do not fit the table"
	case errors.Is(err, versioned.ErrNewer):
		return "a later release of baler wrote the table or the state"
	case errors.Is(err, fs.ErrPermission):
		return "permission is denied"
	case isA[heldBack](err):
		return "some partitions are held back"
	case isSkipped(err):
		return "some drops cannot be read"
	case errors.Is(err, fs.ErrNotExist):
		return "a file or folder is missing"
	case isA[*net.OpError](err):
		return "a server cannot be reached"
	default:
		return ""
	}
}

func isA[E error](err error) bool {
	_, is := errors.AsType[E](err)
	return is
}
