package faults_test

import (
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
}

func (r *reader) after(op faults.Op) (err error) {
	if op.Kind == "power cut" {
		r.watcher.Events = r.recorded
		return r.watcher.Look()
	}
	if op.Tree == r.table && op.Changes() { // no other can alter what a query finds
		err = r.watcher.Look()
	}
	if r.faulted = r.faulted || op.Err != nil; op.Kind == "transaction" && !r.faulted {
		r.recorded = r.watcher.Events
	}
	return err
}

// settle takes note that baler has finished its work.
func (r *reader) settle() { r.recorded, r.faulted = r.watcher.Events, false }

// forget takes note that the test itself has taken events away.
func (r *reader) forget() { r.watcher.Events, r.recorded = nil, nil }
