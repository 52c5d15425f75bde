package feed

import (
	"errors"

	"github.com/baler/baler/internal/rejects"
)

// splitDamage sets damage to the log of rejects apart from a failure. After damage, all that is
// sound has been read, and the work can go on.
func splitDamage(err error) (damage string, failure error) {
	if errors.Is(err, rejects.ErrDamaged) {
		return err.Error(), nil
	}
	return "", err
}

// storeRejectsIfFull comes before a flush, so that rejects neither keep the buffer over its budget
// nor force rows out into small files.
func (f *Feed) storeRejectsIfFull() error {
	if full, err := f.overBudget(); err != nil || !full {
		return err
	}
	return f.storeRejects(0)
}
