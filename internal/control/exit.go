package control

import (
	"errors"

	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/hive"
	"github.com/baler/baler/internal/stage"
	"github.com/baler/baler/internal/state"
	"github.com/baler/baler/internal/table"
)

// The exit codes, besides 0.
const (
	ExitFailed = 1
	ExitUsage  = 2
	// ExitFound means finished, but with rejects, a mismatch or an alert.
	ExitFound  = 3
	ExitLocked = 4
)

// An Exit is an error that names its exit code. Its message may be empty.
type Exit struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (e *Exit) Error() string { return e.Message }

// ExitCode returns the exit code that an error deserves.
func ExitCode(err error) int {
	if exit, ok := errors.AsType[*Exit](err); ok {
		return exit.Code
	}
	switch {
	case err == nil:
		return 0
	case stage.Is[*config.Error](err) || stage.Is[*hive.MismatchError](err):
		return ExitUsage
	case stage.Is[*state.HeldError](err) || stage.Is[*table.LockedError](err):
		return ExitLocked
	default:
		return ExitFailed
	}
}
