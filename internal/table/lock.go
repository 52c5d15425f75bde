package table

import (
	"errors"
	"fmt"
	"time"

	"github.com/baler/baler/internal/lease"
)

// ErrLockLost means that another baler took the table over, or that the table was deleted.
var ErrLockLost = errors.New("the table's lock is lost")

// A Holder says which baler writes a table.
type Holder struct {
	Host    string    `json:"host"`
	PID     int       `json:"pid"`
	State   string    `json:"state"`
	StateID string    `json:"state_id"`
	Since   time.Time `json:"since"`
}

// A Claim is what it takes to get the lock.
type Claim struct {
	Holder Holder
	Now    func() time.Time
	// Dead reports whether another holder is known to be gone, so that its lease need not run out.
	Dead func(Holder) bool
}

// A LockedError says that another baler writes the table.
type LockedError struct {
	Table  string
	Holder Holder
}

func (e *LockedError) Error() string {
	return fmt.Sprintf("%s is being written by baler on %s (pid %d, state %s); if that one is dead, its lock lapses within %s",
		e.Table, e.Holder.Host, e.Holder.PID, e.Holder.State, lease.Term)
}
