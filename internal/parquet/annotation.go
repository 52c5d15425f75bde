package parquet

import (
	"fmt"
	"time"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/baler/baler/internal/schema"
)

// An annotation is what a column's stored values mean, by its logical type or else by the older converted one.
type annotation struct {
	// kind is Timestamp, Date, Decimal, or else String.
	kind             schema.Kind
	precision, scale int
	// unit is that of a timestamp or a time of day.
	unit                                 time.Duration
	wallClock, timeOfDay, unsigned, uuid bool
	// unsupported names a type whose values have no text.
	unsupported string
}

// mostDigits is that of a decimal in BigQuery or Arrow, with room to spare.
const mostDigits = 100

func annotationOf(l Leaf) (a annotation) {
	is := func(kinds ...deprecated.ConvertedType) bool { return converted(l.SchemaElement, kinds...) }
	a.timeOfDay = is(deprecated.TimeMillis, deprecated.TimeMicros)
	a.unsigned = is(deprecated.Uint8, deprecated.Uint16, deprecated.Uint32, deprecated.Uint64)
	if a.unit = time.Microsecond; is(deprecated.TimestampMillis, deprecated.TimeMillis) {
		a.unit = time.Millisecond
	}
	switch {
	case is(deprecated.TimestampMillis, deprecated.TimestampMicros):
		a.kind = schema.Timestamp
	case is(deprecated.Date):
		a.kind = schema.Date
	case is(deprecated.Decimal):
		a.kind, a.precision, a.scale = schema.Decimal, int(l.Precision.V), int(l.Scale.V)
	case is(deprecated.Interval):
		a.unsupported = "interval"
	}
	switch logical := l.LogicalType.Value.(type) {
	case *format.TimestampType:
		a.kind, a.unit, a.wallClock = schema.Timestamp, unitOf(&logical.Unit), !logical.IsAdjustedToUTC
	case *format.TimeType:
		a.timeOfDay, a.unit = true, unitOf(&logical.Unit)
	case *format.DateType:
		a.kind = schema.Date
	case *format.DecimalType:
		a.kind, a.precision, a.scale = schema.Decimal, int(logical.Precision), int(logical.Scale)
	case *format.IntType:
		a.unsigned = !logical.IsSigned
	case *format.UUIDType:
		a.uuid = true
	case *format.Float16Type:
		a.unsupported = "float16"
	}
	if a.kind == schema.Decimal && (a.precision < 1 || a.precision > mostDigits || a.scale < 0 || a.scale > a.precision) {
		a.unsupported = fmt.Sprintf("decimal(%d,%d)", a.precision, a.scale)
	} else if a.unit == 0 {
		a.unsupported = "time in an unknown unit"
	}
	return a
}

func unitOf(unit *format.TimeUnit) time.Duration {
	return map[string]time.Duration{"MILLIS": time.Millisecond, "MICROS": time.Microsecond, "NANOS": time.Nanosecond}[unit.String()]
}

// sinceEpoch reads a count of the unit.
func (a annotation) sinceEpoch(stored []byte) time.Time {
	count, perSecond := schema.IntegerOf(stored), int64(time.Second/a.unit)
	return time.Unix(count/perSecond, count%perSecond*int64(a.unit)).UTC()
}
