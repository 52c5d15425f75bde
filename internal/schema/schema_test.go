package schema_test

import (
	"fmt"
	"math/big"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/schema"
)

func TestTypesAreReadAsHiveSpellsThem(t *testing.T) {
	for text, want := range map[string]string{"STRING": "string", "Integer": "int", "decimal( 18, 2 )": "decimal(18,2)", "decimal(5)": "decimal(5,0)"} {
		typ, err := schema.ParseType(text)
		require.NoError(t, err)
		assert.Equal(t, want, typ.String())
	}
	for _, text := range []string{"", "decimal", "decimal(0,0)", "decimal(39,0)", "decimal(2,3)", "array<int>"} {
		_, err := schema.ParseType(text)
		assert.Error(t, err, text)
	}
}

func TestADecimalTakesTheFewestBytesThatHoldIt(t *testing.T) {
	for digits := 1; digits <= schema.MaxPrecision; digits++ {
		limit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(digits)), nil)
		assert.Equal(t, limit.BitLen()/8+1, schema.Type{Kind: schema.Decimal, Precision: digits}.Width(), digits)
	}
}

func TestValuesCompareByMeaning(t *testing.T) {
	int96, micros := schema.Type{Kind: schema.Timestamp}, schema.Type{Kind: schema.Timestamp, Micros: true}
	times := func(typ schema.Type) [][]byte {
		return [][]byte{typ.AppendTime(nil, -86401, 0), typ.AppendTime(nil, -1, 999_999_000), typ.AppendTime(nil, 0, 0), typ.AppendTime(nil, 0, 1000), typ.AppendTime(nil, 86400, 0)}
	}
	for typ, ascending := range map[schema.Type][][]byte{
		{Kind: schema.String}:                {{}, []byte("Z"), []byte("a"), []byte("é")},
		{Kind: schema.Int}:                   {{0xff, 0xff, 0xff, 0xff}, {2, 0, 0, 0}, {0, 1, 0, 0}},
		{Kind: schema.Float}:                 {{0, 0, 0xc0, 0x7f}, {0, 0, 0, 0xc0}, {0, 0, 0x80, 0xbf}, {0, 0, 0x80, 0x3f}},
		{Kind: schema.Decimal, Precision: 4}: {{0xfe, 0xff}, {0xff, 0x00}, {0x00, 0x7f}, {0x00, 0x80}},
		int96:                                times(int96),
		micros:                               times(micros),
	} {
		for i, a := range ascending {
			for j, b := range ascending {
				assert.Equal(t, max(-1, min(i-j, 1)), typ.Compare(a, b), "%s and %s", typ.Format(a), typ.Format(b))
			}
		}
	}
}

func TestAPackedBatchHasTheSameValues(t *testing.T) {
	columns := schema.Columns{{Name: "few"}, {Name: "many"}, {Name: "nulls"}, {Name: "number", Type: schema.Type{Kind: schema.Int}}}
	for _, rows := range []int{1, 255, 256, 3000, schema.MaxCodes + 1} {
		plain := schema.NewBatch(columns)
		for ; plain.Rows < rows; plain.Rows++ {
			plain.Vectors[0].Append([]byte("abcd"[:plain.Rows%5]))
			plain.Vectors[1].Append(fmt.Append(nil, plain.Rows))
			plain.Vectors[2].AppendNull()
			if plain.Rows%3 == 0 {
				plain.Vectors[3].AppendNull()
			} else {
				plain.Vectors[3].Append([]byte{byte(plain.Rows % 7), 0, 0, 0})
			}
		}
		stored := new(schema.Packer).Append(nil, plain)
		packed, err := schema.Unpack(stored)
		require.NoError(t, err)
		assert.Equal(t, rows == 256 || rows == 3000, packed.Vectors[0].Packed())

		copied := schema.NewBatch(columns)
		for row := range packed.Rows {
			copied.AppendRow(packed, row)
		}
		require.True(t, assert.ObjectsAreEqual(plain, copied), rows)
		for i := range columns {
			assert.Equal(t, plain.Vectors[i].AppendPlain(nil, rows/3, rows), packed.Vectors[i].AppendPlain(nil, rows/3, rows))
		}
		_, err = schema.Unpack(stored[:len(stored)-1])
		assert.Error(t, err)
	}
}

func TestADictionaryNumbersValuesInOrderUpToItsLimit(t *testing.T) {
	var d schema.Dictionary
	d.Reset(0)
	for n := range 2 * schema.MaxCodes {
		if want := n % schema.MaxCodes; d.Code(fmt.Append(nil, want)) != want {
			require.Fail(t, "wrong code", want)
		}
	}
}

func TestRangesIncludeBothEnds(t *testing.T) {
	for bounds, want := range map[[2]string]string{
		{"2024-03-01", "2024-03-01"}:       "{2024-03-01T00 2024-03-01T23}",
		{"2024-03-01T07", "2024-03-02 09"}: "{2024-03-01T07 2024-03-02T09}",
		{"", "1969-12-31"}:                 "{0001-01-01T00 1969-12-31T23}",
	} {
		within, err := schema.ParseRange(bounds[0], bounds[1])
		require.NoError(t, err)
		assert.Equal(t, want, fmt.Sprint(within))
		assert.Equal(t, within.To.Date()+"T00", within.To.Day().String())
	}
	for _, bounds := range [][2]string{{"2024-03-02", "2024-03-01"}, {"01/03/2024", ""}, {"", "2024-02-30"}} {
		_, err := schema.ParseRange(bounds[0], bounds[1])
		assert.Error(t, err, bounds)
	}
}

// Whatever the clocks did in between, two instants within the window are in each other's reach.
func TestTheWindowHoldsAcrossDaylightSaving(t *testing.T) {
	for _, name := range []string{"America/New_York", "Europe/Berlin", "Australia/Lord_Howe", "America/Santiago"} {
		zone, err := time.LoadLocation(name)
		require.NoError(t, err)
		for change := time.Date(2024, 1, 1, 0, 0, 0, 0, zone); change.Year() == 2024; {
			_, change = change.ZoneBounds()
			for _, window := range []time.Duration{time.Hour, 90 * time.Minute, 24 * time.Hour, 48 * time.Hour} {
				for at := change.Add(-window - 2*time.Hour); at.Before(change.Add(2 * time.Hour)); at = at.Add(15 * time.Minute) {
					for _, l := range []schema.Layout{{Zone: zone}, {Zone: zone, Daily: true}} {
						a, b := l.Partition(schema.HourOf(at)), l.Partition(schema.HourOf(at.Add(window)))
						require.True(t, l.Around(a, window).Has(b) && l.Around(b, window).Has(a), "%s and %s later, daily: %t", at, window, l.Daily)
						require.True(t, l.Widened(schema.Range{From: a, To: a}, window).Has(b+l.Step()-1))
					}
				}
			}
		}
	}
}
