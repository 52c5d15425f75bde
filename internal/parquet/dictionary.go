package parquet

import (
	"slices"

	"github.com/baler/baler/internal/schema"
)

const (
	dictionaryBytes = 1 << 20
	// After sampleValues values, a column with hardly a repeat is given up on.
	sampleValues = 2048
)

// A dictionary is a whole chunk as codes. The choice is made before any page is written, so a
// chunk never falls back from one encoding to the other.
type dictionary struct {
	schema.Dictionary
	levels []byte  // for each row, whether it has a value
	codes  []int32 // for each value
	// known maps the entries of the packed vector in hand to codes, each plus one.
	known []int32
}

// build reports whether a dictionary is worth its size.
func (d *dictionary) build(t schema.Type, column int, rows []schema.Slice) bool {
	if t.Kind == schema.Boolean {
		return false
	}
	d.Reset(t.Width())
	d.levels, d.codes = d.levels[:0], d.codes[:0]
	var packed *schema.Vector
	for _, s := range rows {
		v := s.Column(column)
		if v.Packed() && v != packed {
			packed, d.known = v, append(d.known[:0], make([]int32, v.Entries())...)
		}
		d.levels, d.codes = v.AppendPresence(d.levels, s.From, s.To), slices.Grow(d.codes, s.Len())
		for row := s.From; ; row++ {
			if v == packed {
				d.codes, row = v.AppendRecoded(d.codes, d.known, row, s.To)
			}
			if row == s.To {
				break
			}
			if v.Null(row) {
				continue
			}
			code := int32(d.Code(v.Value(row)))
			if d.codes = append(d.codes, code); d.hopeless() {
				return false
			}
			if v == packed {
				d.known[v.Code(row)] = code + 1
			}
		}
	}
	return d.Len() > 0 && 3*d.Len() <= 2*len(d.codes)
}

func (d *dictionary) hopeless() bool {
	return d.Len() == schema.MaxCodes || d.Size() > dictionaryBytes ||
		len(d.codes) >= sampleValues && d.Len() > len(d.codes)-len(d.codes)/64
}
