package flush

import (
	"context"
	"errors"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/stage"
)

// HoldsBack reports whether a partition must not be written now, and notes the setback.
func (f *Flusher) HoldsBack(hour schema.Hour) (bool, error) {
	p, err := f.Buffer.Partition(hour)
	if err != nil || f.Inventory.Setbacks.Causes[hour] != nil {
		return true, err
	}
	b := p.Blocked
	if b.Foreign == "" && b.Unreadable == "" && (b.Unwritable == "" || f.Every(f.RetryAfter, writeTask(hour))) {
		return false, nil
	}
	f.Inventory.Setbacks.Causes[hour] = errors.New(b.Cause())
	return true, nil
}

// Confine takes the outcome of writing a partition. It makes a failure a *stage.PartitionError if it is
// that partition's alone. Success ends an earlier failure there.
func (f *Flusher) Confine(ctx context.Context, hour schema.Hour, err error) error {
	if err = f.Inventory.SetAsideIfDamaged(ctx, hour, err); err != nil {
		if !stage.Is[*stage.PartitionError](err) && f.Inventory.Confined(ctx, err) {
			return &stage.PartitionError{Partition: hour, Cause: err}
		}
		return err
	}
	p, err := f.Buffer.Partition(hour)
	if err != nil || p.Blocked.Unwritable == "" {
		return err
	}
	f.MakeDue(writeTask(hour))
	return f.Buffer.Mark([]schema.Hour{hour}, func(p *buffer.Partition) { p.Blocked.Unwritable = "" })
}

// Block keeps a partition's failure in sight, until it can be written again.
func Block(common *stage.Common, b *buffer.Buffer, failure *stage.PartitionError) error {
	common.Ran(writeTask(failure.Partition))
	return b.Mark([]schema.Hour{failure.Partition}, func(p *buffer.Partition) {
		if failure.Unreadable {
			p.Blocked.Unreadable = failure.Error()
		} else {
			p.Blocked.Unwritable = failure.Error()
		}
	})
}

func writeTask(p schema.Hour) string { return "write " + p.String() }
