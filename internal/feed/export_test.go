package feed

import "context"

// Publish is the second half of Pass.
func (f *Feed) Publish(ctx context.Context) error {
	_, err := f.publisher.pass(ctx)
	return err
}
