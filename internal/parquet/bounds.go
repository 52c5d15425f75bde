package parquet

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/baler/baler/internal/schema"
)

// maxBound keeps long strings out of the footer.
const maxBound = 256

// bounds are a chunk's least and greatest value, by which readers skip it.
type bounds struct {
	// compare is nil where readers agree on no order.
	compare func(a, b []byte) int
	// legacy means that the order is also the signed one, which old readers assume.
	legacy bool
	// int64s marks the commonest type, which has a faster way.
	int64s    bool
	low, high []byte
}

func boundsOf(l Leaf) bounds {
	unsigned := converted(l.SchemaElement, deprecated.Uint8, deprecated.Uint16, deprecated.Uint32, deprecated.Uint64)
	decimal := converted(l.SchemaElement, deprecated.Decimal)
	switch logical := l.LogicalType.Value.(type) {
	case *format.IntType:
		unsigned = !logical.IsSigned
	case *format.DecimalType:
		decimal = true
	case *format.Float16Type, *format.GeometryType, *format.GeographyType:
		return bounds{}
	}
	switch t := l.Type.V; {
	case t == format.Int96 || converted(l.SchemaElement, deprecated.Interval) || decimal && t == format.ByteArray:
		return bounds{}
	case t == format.Int32 && unsigned:
		return bounds{compare: by(le.Uint32)}
	case t == format.Int64 && unsigned:
		return bounds{compare: by(le.Uint64)}
	case t == format.Int32:
		return bounds{compare: by(func(v []byte) int32 { return int32(le.Uint32(v)) }), legacy: true}
	case t == format.Int64:
		return bounds{compare: by(func(v []byte) int64 { return int64(le.Uint64(v)) }), legacy: true, int64s: true}
	case t == format.Float || t == format.Double:
		return bounds{compare: by(schema.FloatOf), legacy: true}
	case decimal:
		return bounds{compare: func(a, b []byte) int { return cmp.Or(cmp.Compare(int8(a[0]), int8(b[0])), bytes.Compare(a, b)) }}
	default:
		return bounds{compare: bytes.Compare, legacy: t == format.Boolean}
	}
}

func by[T cmp.Ordered](number func([]byte) T) func(a, b []byte) int {
	return func(a, b []byte) int { return cmp.Compare(number(a), number(b)) }
}

// add takes values in PLAIN encoding, booleans a byte each. A width of 0 stands for strings.
func (b *bounds) add(plain []byte, width int) {
	switch {
	case b.compare == nil || len(plain) == 0:
	case width == 0:
		b.addStrings(plain)
	case b.int64s:
		low, high := int64(math.MaxInt64), int64(math.MinInt64)
		for ; len(plain) >= 8; plain = plain[8:] {
			n := int64(le.Uint64(plain))
			low, high = min(low, n), max(high, n)
		}
		b.addOne(le.AppendUint64(nil, uint64(low)))
		b.addOne(le.AppendUint64(nil, uint64(high)))
	default:
		for ; len(plain) > 0; plain = plain[width:] {
			b.addOne(plain[:width])
		}
	}
}

func (b *bounds) addOne(value []byte) {
	switch {
	case b.low == nil:
		b.low, b.high = bytes.Clone(value), bytes.Clone(value)
	case b.compare(value, b.low) < 0:
		b.low = append(b.low[:0], value...)
	case b.compare(value, b.high) > 0:
		b.high = append(b.high[:0], value...)
	}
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
			low, high = first8(b.low), first8(b.high)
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

// statistics leaves out bounds that a reader could misuse.
func (b *bounds) statistics(t format.Type, nulls int64) format.Statistics {
	s := format.Statistics{NullCount: nulls}
	floating := t == format.Float || t == format.Double
	if b.low == nil || max(len(b.low), len(b.high)) > maxBound || floating && math.IsNaN(schema.FloatOf(b.low)) { // NaN sorts first
		return s
	}
	if floating && schema.FloatOf(b.low) == 0 {
		b.low[len(b.low)-1] = 0x80
	}
	if floating && schema.FloatOf(b.high) == 0 {
		b.high[len(b.high)-1] = 0
	}
	s.MinValue, s.MaxValue = b.low, b.high
	if b.legacy || bytes.Equal(b.low, b.high) {
		s.Min, s.Max = b.low, b.high
	}
	return s
}

// CutBounds returns bounds of at most n characters for all text from low to high. The upper one is
// nil if there is no such text.
func CutBounds(low, high []byte, n int) (lower, upper []byte) {
	lowest, highest := bytes.Runes(low), bytes.Runes(high)
	lower = []byte(string(lowest[:min(n, len(lowest))]))
	if len(highest) <= n {
		return lower, high
	}
	for last := n - 1; last >= 0; last-- {
		if highest[last]++; utf8.ValidRune(highest[last]) {
			return lower, []byte(string(highest[:last+1]))
		}
	}
	return lower, nil
}
