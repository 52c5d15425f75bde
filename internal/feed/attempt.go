package feed

import (
	"errors"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/internal/schema"
)

// attempt runs work, and after a failure starts over as after a crash: there is one way to recover.
// If the failure was a damaged state or file, which is then set aside, it runs the work once more.
func (f *Feed) attempt(work func() error) (err error) {
	for range 2 {
		f.compared = map[schema.Hour]bool{}
		if f.buffer == nil {
			err = f.openBuffer()
		}
		if f.buffer != nil {
			err = work()
		}
		if err == nil || isSkipped(err) {
			return err
		}
		f.detach()
		_ = f.closeBuffer()
		damaged := errors.Is(err, buffer.ErrDamaged)
		if damaged {
			if err := f.setStateAside(err); err != nil {
				return err
			}
		}
		if f.openBuffer() != nil || !damaged && !errors.Is(err, errSetAside) {
			break
		}
	}
	return err
}
