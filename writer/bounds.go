package writer

import (
	"bytes"
	"encoding/binary"
	"math"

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

// add takes values in PLAIN encoding, booleans a byte each.
func (b *bounds) add(plain []byte) {
	switch kind, width := b.typ.Kind, b.typ.Width(); {
	case physical(b.typ) == format.Int96 || len(plain) == 0: // readers disagree on the order of INT96
	case kind == schema.String:
		b.addStrings(plain)
	case physical(b.typ) == format.Int64:
		b.addInt64s(plain)
	default:
		for ; len(plain) > 0; plain = plain[width:] {
			b.addOne(plain[:width])
		}
	}
}

func (b *bounds) addOne(value []byte) {
	if !b.any || b.typ.Compare(value, b.min) < 0 {
		b.min = append(b.min[:0], value...)
	}
	if !b.any || b.typ.Compare(value, b.max) > 0 {
		b.max = append(b.max[:0], value...)
	}
	b.any = true
}

// addStrings compares in full only those whose first eight bytes do not put them inside the bounds.
func (b *bounds) addStrings(plain []byte) {
	var low, high uint64
	for len(plain) > 0 {
		end := 4 + le.Uint32(plain)
		value := plain[4:end]
		plain = plain[end:]
		if head := first8(value); head <= low || head >= high {
			b.addOne(value)
			low, high = first8(b.min), first8(b.max)
		}
	}
}

func first8(value []byte) uint64 {
	if len(value) < 8 {
		var padded [8]byte
		copy(padded[:], value)
		value = padded[:]
	}
	return binary.BigEndian.Uint64(value)
}

func (b *bounds) addInt64s(plain []byte) {
	low, high := int64(math.MaxInt64), int64(math.MinInt64)
	for ; len(plain) >= 8; plain = plain[8:] {
		n := int64(le.Uint64(plain))
		low, high = min(low, n), max(high, n)
	}
	b.addOne(le.AppendUint64(nil, uint64(low)))
	b.addOne(le.AppendUint64(nil, uint64(high)))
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
