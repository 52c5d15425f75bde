package parquet

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"time"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/baler/baler/internal/schema"
)

// declared spells a column's type, with the annotations that change what its values mean.
func declared(l Leaf) string {
	if len(l.Path) > 1 || l.MaxRepetition > 0 {
		return "nested"
	}
	switch logical := l.LogicalType.Value.(type) {
	case *format.DecimalType:
		return fmt.Sprintf("decimal(%d,%d)", logical.Precision, logical.Scale)
	case *format.TimestampType:
		return fmt.Sprintf("%s in %s", l.Type.V, &logical.Unit)
	}
	switch converted := l.ConvertedType; {
	case converted.Valid && converted.V == deprecated.Decimal:
		return fmt.Sprintf("decimal(%d,%d)", l.Precision.V, l.Scale.V)
	case converted.Valid && converted.V == deprecated.TimestampMicros:
		return l.Type.V.String() + " in MICROS"
	}
	return l.Type.V.String()
}

// isStoredAs reports whether stored values are those of the table's type, byte for byte.
func isStoredAs(stored Leaf, want schema.Type) bool {
	switch kind := declared(stored); {
	case kind == "nested" || Physical(want) != stored.Type.V:
		return false
	case want.Kind == schema.Decimal:
		return kind == want.String() && stored.Width() == want.Width()
	default:
		return !want.Micros || kind == "INT64 in MICROS"
	}
}

// converter returns how to make a stored value one of the table's type, or nil if it cannot be.
// Other writers than baler store timestamps and decimals in other forms.
func converter(stored Leaf, want schema.Type) func([]byte) []byte {
	var room []byte
	instant := func(at func(int64) time.Time) func([]byte) []byte {
		return func(v []byte) []byte {
			at := at(int64(le.Uint64(v)))
			room = want.AppendTime(room[:0], at.Unix(), int64(at.Nanosecond()))
			return room
		}
	}
	switch kind := declared(stored); {
	case isStoredAs(stored, want):
		return func(v []byte) []byte { return v }
	case want.Kind == schema.Timestamp && kind == "INT64 in MICROS":
		return instant(time.UnixMicro)
	case want.Kind == schema.Timestamp && kind == "INT64 in NANOS":
		return instant(func(n int64) time.Time { return time.Unix(0, n) })
	case want.Micros && stored.Type.V == format.Int96:
		return func(v []byte) []byte {
			at := schema.Type{Kind: schema.Timestamp}.Time(v)
			room = want.AppendTime(room[:0], at.Unix(), int64(at.Nanosecond()))
			return room
		}
	case want.Kind == schema.Decimal && kind == want.String():
		return func(v []byte) []byte {
			room = bigEndian(room, stored, v, want.Width())
			return room[len(room)-want.Width():]
		}
	}
	return nil
}

// narrower is converter for a column that another engine has widened, as Iceberg allows. What it
// returns gives nil for a value that does not fit the table's type.
func narrower(stored Leaf, want schema.Type) func([]byte) []byte {
	var room []byte
	var precision, scale int
	parsed, _ := fmt.Sscanf(declared(stored), "decimal(%d,%d)", &precision, &scale)
	ifFits := func(fits bool, v []byte) []byte {
		if fits {
			return v
		}
		return nil
	}
	switch {
	case want.Kind == schema.Decimal && parsed == 2 && scale == want.Scale:
		limit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(want.Precision)), nil)
		return func(v []byte) []byte {
			room = bigEndian(room, stored, v, want.Width())
			return ifFits(schema.Unscaled(room).CmpAbs(limit) < 0, room[len(room)-want.Width():])
		}
	case declared(stored) == "INT64" && Physical(want) == format.Int32:
		return func(v []byte) []byte { return ifFits(int64(le.Uint64(v)) == int64(int32(le.Uint32(v))), v[:4]) }
	case declared(stored) == "DOUBLE" && want.Kind == schema.Float:
		return func(v []byte) []byte {
			wide := schema.FloatOf(v)
			room = le.AppendUint32(room[:0], math.Float32bits(float32(wide)))
			return ifFits(schema.FloatOf(room) == wide || math.IsNaN(wide), room)
		}
	}
	return nil
}

// bigEndian puts a stored decimal into room, with at least width bytes. No bytes stand for zero.
func bigEndian(room []byte, stored Leaf, v []byte, width int) []byte {
	if room = append(room[:0], v...); stored.Type.V == format.Int32 || stored.Type.V == format.Int64 {
		slices.Reverse(room)
	}
	if len(room) == 0 {
		room = append(room, 0)
	}
	for len(room) < width {
		room = slices.Insert(room, 0, byte(int8(room[0])>>7))
	}
	return room
}
