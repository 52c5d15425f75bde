package parquet

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"github.com/parquet-go/parquet-go/format"

	"github.com/baler/baler/internal/schema"
)

// A Value is one of any type. It is valid until the next row is read.
type Value struct {
	// Type is the narrowest that holds all values of its column. It is string for those that a table has no type for.
	Type schema.Type
	Null bool
	// Time is that of a timestamp. WallClock means that it names no zone, and is given as if it were in UTC.
	Time      time.Time
	WallClock bool

	stored []byte
	// spell appends the text of a stored value, and is nil if that is text already. instant is nil but for a timestamp.
	spell   func(dst, stored []byte) []byte
	instant func(stored []byte) time.Time
	// number marks text that needs no quotes in JSON, and nested marks JSON itself.
	number, nested bool
	room           []byte
}

func (v *Value) set(stored []byte) {
	if v.stored, v.Null = stored, stored == nil; v.instant != nil && !v.Null {
		v.Time = v.instant(stored)
	}
}

// Text returns the value with all its digits, times as in ISO 8601.
func (v *Value) Text() []byte {
	switch {
	case v.Null:
		return nil
	case v.instant != nil && v.WallClock:
		v.room = v.Time.UTC().AppendFormat(v.room[:0], "2006-01-02T15:04:05.999999999")
	case v.instant != nil:
		v.room = v.Time.UTC().AppendFormat(v.room[:0], time.RFC3339Nano)
	case v.spell == nil:
		return v.stored
	default:
		v.room = v.spell(v.room[:0], v.stored)
	}
	return v.room
}

// AppendJSON appends the value. NaN and the infinities, which JSON lacks, become text.
func (v *Value) AppendJSON(dst []byte) []byte {
	switch text := v.Text(); {
	case v.Null:
		return append(dst, "null"...)
	case v.nested || v.number && !bytes.ContainsAny(text, "NI"):
		return append(dst, text...)
	default:
		return AppendJSONString(dst, text)
	}
}

// AppendJSONString leaves bytes that are no UTF-8 as they are, where a library would replace them.
func AppendJSONString(dst, text []byte) []byte {
	if utf8.Valid(text) {
		dst, _ = jsontext.AppendQuote(dst, text)
		return dst
	}
	dst = append(dst, '"')
	for _, c := range text {
		if c < ' ' || c == '"' || c == '\\' {
			dst = fmt.Appendf(dst, `\u%04x`, c)
		} else {
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}

// valueOf returns what reads the values of a leaf, or else the name of its type.
func valueOf(l Leaf) (v Value, unsupported string) {
	a, physical := annotationOf(l), l.Type.V
	whole := physical == format.Int32 || physical == format.Int64
	switch {
	case a.unsupported != "":
		return v, a.unsupported
	case physical == format.Int96:
		return Value{Type: schema.Type{Kind: schema.Timestamp}, instant: schema.Type{Kind: schema.Timestamp}.Time}, ""
	case a.kind == schema.Timestamp && physical == format.Int64:
		return Value{Type: schema.Type{Kind: schema.Timestamp}, WallClock: a.wallClock, instant: a.sinceEpoch}, ""
	case a.kind == schema.Date && physical == format.Int32:
		return Value{Type: schema.Type{Kind: schema.Date}, spell: spellAs(schema.Type{Kind: schema.Date})}, ""
	case a.timeOfDay && whole:
		return Value{spell: func(dst, stored []byte) []byte {
			return a.sinceEpoch(stored).UTC().AppendFormat(dst, "15:04:05.999999999")
		}}, ""
	case a.uuid && l.Width() == 16:
		return Value{spell: func(dst, stored []byte) []byte { return append(dst, uuid.UUID(stored).String()...) }}, ""
	case a.kind == schema.Decimal && (whole || physical == format.ByteArray || physical == format.FixedLenByteArray):
		return decimalValue(l, a.precision, a.scale), ""
	case whole:
		return wholeValue(l, a), ""
	}
	if kind, is := map[format.Type]schema.Kind{format.Boolean: schema.Boolean, format.Float: schema.Float, format.Double: schema.Double}[physical]; is {
		return Value{Type: schema.Type{Kind: kind}, number: true, spell: spellAs(schema.Type{Kind: kind})}, ""
	}
	return v, ""
}

func spellAs(t schema.Type) func(dst, stored []byte) []byte {
	return func(dst, stored []byte) []byte { return append(dst, t.Format(stored)...) }
}

func wholeValue(l Leaf, a annotation) Value {
	v := Value{Type: schema.Type{Kind: schema.BigInt}, number: true}
	v.spell = func(dst, stored []byte) []byte { return strconv.AppendInt(dst, schema.IntegerOf(stored), 10) }
	if !a.unsigned {
		if l.Type.V == format.Int32 {
			v.Type.Kind = schema.Int
		}
		return v
	}
	if l.Type.V == format.Int64 {
		v.Type = schema.Type{Kind: schema.Decimal, Precision: 20}
	}
	v.spell = func(dst, stored []byte) []byte {
		return strconv.AppendUint(dst, uint64(schema.IntegerOf(stored))&(math.MaxUint64>>(64-8*len(stored))), 10)
	}
	return v
}

func decimalValue(l Leaf, precision, scale int) Value {
	v := Value{number: true}
	if precision <= schema.MaxPrecision {
		v.Type = schema.Type{Kind: schema.Decimal, Precision: precision, Scale: scale}
	}
	var room []byte
	v.spell = func(dst, stored []byte) []byte {
		if room = bigEndian(room, l, stored, 8); len(room) == 8 {
			dst = strconv.AppendInt(dst, int64(binary.BigEndian.Uint64(room)), 10)
		} else {
			dst = schema.Unscaled(room).Append(dst, 10)
		}
		first := len(dst) - len(bytes.TrimPrefix(dst, []byte("-")))
		for len(dst)-first <= scale {
			dst = slices.Insert(dst, first, '0')
		}
		if scale > 0 {
			dst = slices.Insert(dst, len(dst)-scale, '.')
		}
		return dst
	}
	return v
}
