package faults_test

import (
	"errors"
	"io/fs"
	"strings"

	"github.com/baler/baler/internal/testing/faults"
	"github.com/baler/baler/internal/testing/feedtest"
)

// A reader queries the table between any two operations.
type reader struct {
	table   string
	watcher *feedtest.Watcher
	// recorded are the events that baler has recorded as published. A power cut may take back a
	// rename that was not yet synced, but never one of these.
	recorded map[string]feedtest.Row
	// faulted means that a publication may have been left halfway.
	faulted bool
	iceberg bool
	// lacksFile means that the test has removed one, so that an Iceberg table fails queries until baler has noticed.
	lacksFile bool
}

func (r *reader) after(op faults.Op) (err error) {
	if op.Kind == "power cut" {
		r.watcher.Events = r.recorded
		return r.look()
	}
	hidden := strings.HasPrefix(op.Name, ".baler/")
	if r.iceberg && (commits(op) || op.Tree == r.table && (op.Kind == "remove" && !hidden || renames(".parquet")(op))) ||
		!r.iceberg && op.Tree == r.table && op.Changes() { // no other can alter what a query finds
		err = r.look()
	}
	if r.faulted = r.faulted || op.Err != nil; op.Kind == "transaction" && !r.faulted {
		r.recorded = r.watcher.Events
	}
	return err
}

func (r *reader) look() error {
	err := r.watcher.Look()
	if r.lacksFile && errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// settle takes note that baler has finished its work.
func (r *reader) settle() { r.recorded, r.faulted, r.lacksFile = r.watcher.Events, false, false }

// forget takes note that the test itself has taken events away.
func (r *reader) forget() { r.watcher.Events, r.recorded = nil, nil }
