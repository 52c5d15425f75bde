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
}

func (e *vectorEncoder) encode(out *Chunk, options Options, c schema.Column, column int, rows []schema.Slice) error {
	e.pages.Start(out, leafOf(c), codecFor(options.Compression, Physical(c.Type)))
	if options.Dictionary && e.dictionary.build(c.Type, column, rows) {
		e.writeCoded()
	} else {
		e.writePlain(column, rows)
	}
	return e.pages.Finish()
}

func (e *vectorEncoder) writePlain(column int, rows []schema.Slice) {
	levels, values := e.levels[:0], e.values[:0]
	for _, s := range rows {
		v := s.Column(column)
		for from := s.From; from < s.To; from += stepRows {
			if len(values) >= pageBytes || len(levels) >= pageRows {
				e.pages.Plain(nil, levels, values)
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
