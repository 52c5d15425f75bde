package proof

import (
	"cmp"
	"context"

	"github.com/baler/baler/internal/rejects"
)

// findRejects sets each drop's MissingRejects. Of a log that cannot be read to its end, the
// entries that could be still count.
func (p *prover) findRejects(ctx context.Context, s *search) error {
	if len(s.unmet) == 0 {
		return nil
	}
	var offer []byte
	err := rejects.Open(p.Table.Records(ctx), func(e *rejects.Entry) error {
		offer = appendReject(offer[:0], fromTable(0), e.Line, e.Raw)
		if !s.needed.MayHave(record(offer).key()) {
			return ctx.Err()
		}
		return cmp.Or(s.add(offer), ctx.Err())
	})
	if err != nil && !stopsProof(ctx, err) {
		err = p.skip(ctx, err)
	}
	if err != nil {
		return err
	}
	if err := s.match(ctx, func(_, _ record) bool { return true }); err != nil {
		return err
	}
	for o, count := range s.unmet {
		p.drops[o.drop].MissingRejects += count
	}
	return nil
}
