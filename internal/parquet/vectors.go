package parquet

import (
	"bytes"
	"slices"

	"github.com/baler/baler/internal/schema"
)

const (
	pageBytes = 512 << 10
	pageRows  = 64 << 10
	// A page is filled stepRows at a time.
	stepRows = 512
)

// A vectorEncoder makes a chunk of values as they stand in vectors, where parquet-go's writer would
// first make a Value of each.
type vectorEncoder struct {
	pages      ChunkWriter
	dictionary dictionary
	// levels and values are those of the page being filled.
	levels, values []byte
	// source has the chunk that is being copied.
	source checker
}

func (e *vectorEncoder) writePlain(column int, rows []schema.Slice) {
	levels, values, cells := e.levels[:0], e.values[:0], schema.CountRows(rows)
	for _, s := range rows {
		v := s.Column(column)
		for from := s.From; from < s.To; from += stepRows {
			if len(values) >= pageBytes || len(levels) >= pageRows {
				e.pages.Plain(nil, levels, values)
				e.pages.reserve(cells)
				levels, values = levels[:0], values[:0]
			}
			to := min(from+stepRows, s.To)
			levels, values = v.AppendPresence(levels, from, to), v.AppendPlain(values, from, to)
		}
	}
	e.pages.Plain(nil, levels, values)
	e.levels, e.values = levels, values
}

func (e *vectorEncoder) writeCoded() {
	d, codes := &e.dictionary, e.dictionary.codes
	e.values = d.AppendPlain(e.values[:0])
	e.pages.Dictionary(d.Len(), e.values)
	for levels := range slices.Chunk(d.levels, pageRows) {
		n := bytes.Count(levels, []byte{1})
		e.pages.Coded(nil, levels, codes[:n])
		codes = codes[n:]
	}
}

// writeConstant gives every row the same text.
func (e *vectorEncoder) writeConstant(text string, rows int) {
	e.pages.Dictionary(1, append(le.AppendUint32(nil, uint32(len(text))), text...))
	levels, codes := bytes.Repeat([]byte{1}, min(rows, pageRows)), make([]int32, min(rows, pageRows))
	for ; rows > 0; rows -= pageRows {
		n := min(rows, pageRows)
		e.pages.Coded(nil, levels[:n], codes[:n])
	}
}
