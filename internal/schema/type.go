// Package schema holds what ingest, buffer and writer agree on: types, rows and partitions.
package schema

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// A Kind is a Hive type without its parameters.
type Kind uint8

// The kinds of column that a table can have.
const (
	String Kind = iota
	TinyInt
	SmallInt
	Int
	BigInt
	Float
	Double
	Boolean
	Date
	Timestamp
	Decimal
)

// MaxPrecision is the most digits that a Hive decimal holds.
const MaxPrecision = 38

var kindNames = [...]string{
	"string", "tinyint", "smallint", "int", "bigint", "float", "double", "boolean", "date", "timestamp", "decimal",
}

// A Type is a column's Hive type. A value of it is a byte slice, laid out as Parquet stores it:
//
//	string                   UTF-8
//	tinyint, smallint, int   int32, little-endian, like all but decimal
//	bigint                   int64
//	float, double            IEEE 754
//	boolean                  one byte, 0 or 1
//	date                     int32: days since 1970
//	timestamp                INT96: nanoseconds of the day, then the Julian day; or int64 microseconds
//	decimal                  the unscaled number in big-endian two's complement, Width bytes long
type Type struct {
	Kind             Kind
	Precision, Scale int
	// Micros marks a timestamp that is stored as microseconds in place of INT96.
	Micros bool
}

var decimalSyntax = regexp.MustCompile(`^decimal\((\d{1,3})(?:,(\d{1,3}))?\)$`)

// ParseType reads a type as Hive spells it.
func ParseType(text string) (Type, error) {
	name := strings.ToLower(strings.Join(strings.Fields(text), ""))
	if name == "integer" {
		name = "int"
	}
	for kind, known := range kindNames[:Decimal] {
		if name == known {
			return Type{Kind: Kind(kind)}, nil
		}
	}
	match := decimalSyntax.FindStringSubmatch(name)
	if match == nil {
		return Type{}, fmt.Errorf("unknown type %q: use %s(p,s)", text, strings.Join(kindNames[:], ", "))
	}
	precision, _ := strconv.Atoi(match[1])
	scale, _ := strconv.Atoi(match[2])
	if precision < 1 || precision > MaxPrecision || scale > precision {
		return Type{}, fmt.Errorf("%s: a decimal has 1 to %d digits, and no more places than digits", name, MaxPrecision)
	}
	return Type{Kind: Decimal, Precision: precision, Scale: scale}, nil
}

// String returns the type as Hive spells it.
func (t Type) String() string {
	if t.Kind == Decimal {
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	}
	return kindNames[t.Kind]
}

// Width is the length of the type's values, or 0 if it varies.
func (t Type) Width() int {
	switch t.Kind {
	case Boolean:
		return 1
	case TinyInt, SmallInt, Int, Float, Date:
		return 4
	case BigInt, Double:
		return 8
	case Timestamp:
		if t.Micros {
			return 8
		}
		return 12
	case Decimal:
		return int(math.Ceil((float64(t.Precision)*math.Log2(10) + 1) / 8))
	default:
		return 0
	}
}
