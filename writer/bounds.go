package writer

import (
	"bytes"

	"github.com/parquet-go/parquet-go/format"

	"github.com/baler/baler/internal/schema"
)

// maxBound keeps long strings out of the footer.
const maxBound = 256

// bounds are a chunk's least and greatest value, by which readers skip it.
type bounds struct {
	typ      schema.Type
	min, max []byte
	any      bool
}

// add keeps value, which must outlive the chunk's encoding.
func (b *bounds) add(value []byte) {
	switch {
	case physical(b.typ) == format.Int96: // readers disagree on its order
	case !b.any:
		b.min, b.max, b.any = value, value, true
	case b.typ.Compare(value, b.min) < 0:
		b.min = value
	case b.typ.Compare(value, b.max) > 0:
		b.max = value
	}
}

// store leaves out bounds that a reader could misuse.
func (b *bounds) store(s *format.Statistics) {
	if !b.any || len(b.min) > maxBound || len(b.max) > maxBound {
		return
	}
	low, high := append([]byte{}, b.min...), append([]byte{}, b.max...)
	if b.typ.Kind == schema.Float || b.typ.Kind == schema.Double {
		if b.typ.Format(low) == "NaN" {
			return
		}
		// Parquet wants a least zero to be -0, and a greatest one +0.
		zero, sign := make([]byte, len(low)), len(low)-1
		if b.typ.Compare(low, zero) == 0 {
			low[sign] = 0x80
		}
		if b.typ.Compare(high, zero) == 0 {
			high[sign] = 0
		}
	}
	s.MinValue, s.MaxValue = low, high
	// Old readers know only these, and compare arrays as signed bytes.
	if b.typ.Kind != schema.String && b.typ.Kind != schema.Decimal || bytes.Equal(low, high) {
		s.Min, s.Max = low, high
	}
}
