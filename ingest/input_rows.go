package ingest

import (
	"encoding/binary"
	"errors"
	"iter"
	"math"
	"math/big"

	"github.com/baler/baler/internal/schema"
)

var errStopped = errors.New("the loop has ended")

// Rows yields the drop's rows by column name, and ends at the first error. A value is nil for NULL,
// or a string, an int64, a float64, a bool, a time.Time in UTC or, for a decimal, a *big.Rat.
// An error may concern the whole drop, so act on its rows only once the loop has ended without one.
func (in *Input) Rows() iter.Seq2[map[string]any, error] {
	return func(yield func(map[string]any, error) bool) {
		columns, stopped := in.Schema().Columns, false
		err := in.Batches(func(rows *schema.Batch, _ []schema.Hour) error {
			for row := range rows.Rows {
				values := make(map[string]any, len(columns))
				for i, c := range columns {
					values[c.Name] = goValue(c.Type, rows.Column(i), row)
				}
				if stopped = !yield(values, nil); stopped {
					return errStopped
				}
			}
			return nil
		})
		if err != nil && !stopped {
			yield(nil, err)
		}
	}
}

func goValue(t schema.Type, column *schema.Vector, row int) any {
	if column.Null(row) {
		return nil
	}
	switch v := column.Value(row); t.Kind {
	case schema.TinyInt, schema.SmallInt, schema.Int:
		return int64(int32(binary.LittleEndian.Uint32(v)))
	case schema.BigInt:
		return int64(binary.LittleEndian.Uint64(v))
	case schema.Float:
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(v)))
	case schema.Double:
		return math.Float64frombits(binary.LittleEndian.Uint64(v))
	case schema.Boolean:
		return v[0] != 0
	case schema.Date, schema.Timestamp:
		return t.Time(v)
	case schema.Decimal:
		return new(big.Rat).SetFrac(schema.Unscaled(v), new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(t.Scale)), nil))
	default:
		return string(v)
	}
}
