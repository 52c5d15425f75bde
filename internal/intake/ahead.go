package intake

import (
	"github.com/baler/baler/ingest"
	"github.com/baler/baler/internal/storage"
)

// expected has each drop fetched before it is yielded. It runs some objects ahead of its consumer, so that the
// start of a group is on its way while the group before is still being committed. Files are yielded as they are found.
func (t *taking) expected(found Drops) Drops {
	return func(yield func(ingest.Drop, error) bool) {
		var held []ingest.Drop
		var size int64
		release := func(keep int) bool {
			for ; len(held) > keep || size > min(storage.AheadBytes, t.groupBytes()); held = held[1:] {
				if size -= held[0].Size; !yield(held[0], nil) {
					return false
				}
			}
			return true
		}
		for drop, err := range found {
			if err != nil || drop.Version == "" {
				if !release(0) || !yield(drop, err) {
					return
				}
				continue
			}
			t.ahead.Expect(drop.Path, drop.Entry)
			if held, size = append(held, drop), size+drop.Size; !release(storage.AheadObjects) {
				return
			}
		}
		release(0)
	}
}
