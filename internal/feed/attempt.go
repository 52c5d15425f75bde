package feed

import (
	"cmp"
	"errors"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/internal/panics"
	"github.com/baler/baler/internal/schema"
)

// mostRounds ends an attempt that never runs out of files to move or partitions to hold back.
const mostRounds = 10_000

// mostRepairs allows one attempt to meet each kind of damage that repairState knows.
const mostRepairs = 3

// attempt runs work, and after a failure starts over as after a crash: there is one way to recover.
// It runs the work again if the cause is out of the way by then: a state that was repaired, a file
// that was set aside, or a partition that is now held back.
func (f *Feed) attempt(work func() error) (err error) {
	f.setbacks = newSetbacks()
	repairs := 0
	for range mostRounds {
		if err := f.state.requireHold(); err != nil {
			f.letGo(err)
			return err
		}
		if f.stock != nil {
			f.stock.forget()
		}
		if f.buffer == nil {
			err = f.openBuffer()
		}
		if f.buffer != nil {
			err = panics.Catch(work)
		}
		if err == nil || isSkipped(err) {
			return cmp.Or(err, f.setbacks.err())
		}
		f.letGo(err)
		if err := f.state.requireHold(); err != nil {
			return err
		}
		again := errors.Is(err, errTableChanged)
		if errors.Is(err, buffer.ErrDamaged) {
			if err := f.repairState(err); err != nil {
				return err
			}
			repairs++
			again = repairs <= mostRepairs
		} else if f.openBuffer() != nil {
			break
		}
		if failure, confined := errors.AsType[*partitionError](err); confined {
			again = f.setbacks.note(failure) && f.block(failure) == nil
		}
		if !again {
			break
		}
	}
	return err
}

// block keeps a partition's failure in sight, until it can be written again.
func (f *Feed) block(failure *partitionError) error {
	f.tasks[blockedTask(failure.partition)] = f.env.Now()
	return f.buffer.Mark([]schema.Hour{failure.partition}, func(p *buffer.Partition) {
		if failure.unreadable {
			p.Blocked.Unreadable = failure.Error()
		} else {
			p.Blocked.Unwritable = failure.Error()
		}
	})
}

func blockedTask(p schema.Hour) string { return "write " + p.String() }
