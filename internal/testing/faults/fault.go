package faults

import (
	"errors"
	"fmt"
	"slices"
)

// A Fault is one way for an operation to go wrong.
type Fault string

// The faults. Those that last do so until Mend.
const (
	ErrorOnce Fault = "error_once"
	// ErrorFromThenOn fails every later operation; Outage, only those on the same tree.
	ErrorFromThenOn Fault = "error_from_then_on"
	Outage          Fault = "outage"
	// DiskFull fails all that needs room, and cuts writes short. Reading and removing go on.
	DiskFull Fault = "disk_full"
	// LostReply carries the operation out, and reports that it failed.
	LostReply Fault = "lost_reply"
	// Crash ends the process: nothing that it tries from then on has any effect.
	Crash Fault = "crash"
	// PowerLoss is a Crash that also loses every byte and folder entry that was not synced.
	PowerLoss Fault = "power_loss"
	// TornPowerLoss keeps some of the unsynced entries, and half of each file's unsynced bytes.
	TornPowerLoss Fault = "torn_power_loss"
)

// All lists the faults.
var All = []Fault{ErrorOnce, ErrorFromThenOn, Outage, DiskFull, LostReply, Crash, PowerLoss, TornPowerLoss}

// ErrInjected is in the error of every operation that a fault has failed.
var ErrInjected = errors.New("injected fault")

// Kills reports whether the process must be started again after the fault.
func (f Fault) Kills() bool { return f == Crash || f.CutsPower() }

// CutsPower reports whether the fault loses what was not synced.
func (f Fault) CutsPower() bool { return f == PowerLoss || f == TornPowerLoss }

// canStrike leaves out what would repeat another trial: to die before a read is to die before the
// next change.
func (f Fault) canStrike(op Op) bool {
	switch f {
	case ErrorOnce, ErrorFromThenOn, Outage:
		return true
	case DiskFull:
		return op.Changes() && op.Kind != "remove" && op.Kind != "touch"
	default:
		return op.Changes()
	}
}

// An Op is one call on a tree, or one transaction.
type Op struct {
	// N counts from 1 at Arm.
	N int
	// Kind is list, stat, open, read, create, write, commit, mkdir, rename, exchange, remove, sync,
	// touch or transaction. Check is also told of a "power cut".
	Kind string
	// Tree is the location that was opened. It is empty for a transaction.
	Tree string
	// To is the second name of a rename or an exchange.
	Name, To string
	// Err is what the caller is told.
	Err error
}

// Changes reports whether the operation is of a kind that changes what is stored.
func (op Op) Changes() bool {
	return !slices.Contains([]string{"list", "stat", "open", "read"}, op.Kind)
}

func (op Op) String() string {
	return fmt.Sprintf("operation %d (%s %s in %s)", op.N, op.Kind, op.Name, op.Tree)
}
