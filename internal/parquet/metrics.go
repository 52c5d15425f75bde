package parquet

import "github.com/baler/baler/internal/schema"

// Metrics are what a file's footer says of one column.
type Metrics struct {
	Column      schema.Column
	Size, Nulls int64
	// Low and High are as PLAIN stores them, without a string's length. They are nil if no value is
	// known to bound the others, as in a column of NULLs or one that has a NaN.
	Low, High []byte
}

// Metrics returns those of each of the definition's FileColumns.
func (f *File) Metrics() (all []Metrics) {
	for leaf, column := range f.columns {
		m, b, bounded := Metrics{Column: column}, boundsOf(f.footer.Leaves[leaf]), true
		for _, g := range f.footer.RowGroups {
			chunk := g.Columns[leaf].MetaData
			m.Size, m.Nulls = m.Size+chunk.TotalCompressedSize, m.Nulls+chunk.Statistics.NullCount
			if s := chunk.Statistics; s.MinValue != nil && s.MaxValue != nil {
				b.addOne(s.MinValue)
				b.addOne(s.MaxValue)
			} else if s.NullCount < chunk.NumValues {
				bounded = false
			}
		}
		if bounded {
			m.Low, m.High = b.low, b.high
		}
		all = append(all, m)
	}
	return all
}

// GroupOffsets returns where each row group starts.
func (f *File) GroupOffsets() (offsets []int64) {
	for _, g := range f.footer.RowGroups {
		offsets = append(offsets, g.FileOffset)
	}
	return offsets
}
