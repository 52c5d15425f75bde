package buffer

import (
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/holdings"
	"github.com/baler/baler/internal/schema"
)

func shortFormOf(s *segment) []byte {
	c := coder{data: []byte{shortForm}}
	s.code(&c)
	return c.data
}

func TestTheShortFormLosesNoFieldOfAnOrdinarySegment(t *testing.T) {
	full := segment{
		Stage: retries, Home: -7, Seq: 1<<63 + 5, Piece: []byte{0, 1}, Spool: "S", Keys: extent{1 << 40, 2, 1<<32 - 1}, Data: extent{4, 5, 6},
		Rows: 9, Live: spans{{0, 2}, {7, 9}}, Content: "c", Arrived: time.Date(2026, 3, 1, 7, 0, 0, 1, time.UTC), Landed: map[schema.Hour]int{-7: 1, 3: 3},
		Origin:  holdings.Reading{Source: "s", Path: "é.csv", Size: 10, Line: 11, Rows: 12, Window: time.Hour, Cut: true},
		Counted: true, Retried: true, Returned: true, WereNew: true, Outdated: true,
		Leaves: &schema.Always, Reread: &Reread{}, Restores: &schema.Always, Salvaged: asPiece,
	}
	var check func(path []int, fields reflect.Value)
	check = func(path []int, fields reflect.Value) {
		for field, value := range fields.Fields() {
			at := append(path[:len(path):len(path)], field.Index...)
			if value.Kind() == reflect.Struct && field.Name != "Arrived" {
				check(at, value)
				continue
			}
			require.False(t, value.IsZero(), "give %s a value in this test", field.Name)
			var one, read segment
			if reflect.ValueOf(&one).Elem().FieldByIndex(at).Set(value); one.ordinary() {
				require.True(t, read.readShort(shortFormOf(&one)), field.Name)
				assert.Equal(t, one, read, field.Name)
			}
		}
	}
	check(nil, reflect.ValueOf(full))

	stored := shortFormOf(&full)
	for size := 1; size < len(stored); size++ {
		assert.False(t, new(segment).readShort(stored[:size]), "the first %d bytes", size)
	}
	assert.False(t, new(segment).readShort(append(stored, 0)))
}
