package schema

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"math/big"
	"strconv"
	"time"
)

const (
	secondsPerDay  = 24 * 60 * 60
	julianDay1970  = 2440588
	timestampShown = "2006-01-02 15:04:05.999999999"
)

var le = binary.LittleEndian

// AppendTime appends the timestamp value of an instant, given as for time.Unix.
func (t Type) AppendTime(dst []byte, seconds, nanos int64) []byte {
	if t.Micros {
		return le.AppendUint64(dst, uint64(seconds*1e6+nanos/1e3))
	}
	day := floorDiv(seconds, secondsPerDay)
	dst = le.AppendUint64(dst, uint64((seconds-day*secondsPerDay)*1e9+nanos))
	return le.AppendUint32(dst, uint32(day+julianDay1970))
}

// Time returns a timestamp's instant, or the start of a date, in UTC.
func (t Type) Time(v []byte) time.Time {
	switch {
	case t.Kind == Date:
		return time.Unix(IntegerOf(v)*secondsPerDay, 0).UTC()
	case t.Micros:
		return time.UnixMicro(IntegerOf(v)).UTC()
	default:
		return time.Unix((IntegerOf(v[8:])-julianDay1970)*secondsPerDay, IntegerOf(v[:8])).UTC()
	}
}

// Unscaled returns a decimal value without its point.
func Unscaled(v []byte) *big.Int {
	n := new(big.Int).SetBytes(v)
	if int8(v[0]) < 0 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(v))))
	}
	return n
}

// FormatDecimal puts the type's decimal point into an unscaled number.
func (t Type) FormatDecimal(unscaled *big.Int) string {
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(t.Scale)), nil)
	return new(big.Rat).SetFrac(unscaled, unit).FloatString(t.Scale)
}

// Format returns a value as text, timestamps in UTC.
func (t Type) Format(v []byte) string {
	switch t.Kind {
	case String:
		return string(v)
	case Boolean:
		return strconv.FormatBool(v[0] != 0)
	case Float, Double:
		return strconv.FormatFloat(FloatOf(v), 'g', -1, 8*len(v))
	case Date:
		return t.Time(v).Format(time.DateOnly)
	case Timestamp:
		return t.Time(v).Format(timestampShown)
	case Decimal:
		return t.FormatDecimal(Unscaled(v))
	default:
		return strconv.FormatInt(IntegerOf(v), 10)
	}
}

// Compare orders two values that are not NULL. NaN sorts first.
func (t Type) Compare(a, b []byte) int {
	switch {
	case t.Kind == String || t.Kind == Boolean:
		return bytes.Compare(a, b)
	case t.Kind == Decimal:
		return cmp.Or(cmp.Compare(int8(a[0]), int8(b[0])), bytes.Compare(a, b))
	case t.Kind == Float || t.Kind == Double:
		return cmp.Compare(FloatOf(a), FloatOf(b))
	case t.Kind == Timestamp && !t.Micros:
		return cmp.Or(cmp.Compare(IntegerOf(a[8:]), IntegerOf(b[8:])), cmp.Compare(IntegerOf(a[:8]), IntegerOf(b[:8])))
	default:
		return cmp.Compare(IntegerOf(a), IntegerOf(b))
	}
}

// IntegerOf returns a stored whole number of four or eight bytes.
func IntegerOf(v []byte) int64 {
	if len(v) == 4 {
		return int64(int32(le.Uint32(v)))
	}
	return int64(le.Uint64(v))
}

// FloatOf returns a stored number of four or eight bytes.
func FloatOf(v []byte) float64 {
	if len(v) == 4 {
		return float64(math.Float32frombits(le.Uint32(v)))
	}
	return math.Float64frombits(le.Uint64(v))
}

func floorDiv(a, b int64) int64 {
	if a < 0 {
		a -= b - 1
	}
	return a / b
}
