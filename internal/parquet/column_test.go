package parquet

import (
	"bytes"
	"io"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go/format"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/schema"
)

// Packing knows a value by its code, which a second dictionary would give to another.
func TestAChunkWithTwoDictionariesIsRefused(t *testing.T) {
	leaf := leavesOf(&schema.Table{Columns: schema.Columns{{Name: "id"}}})[0]
	var chunk Chunk
	var w ChunkWriter
	w.Start(&chunk, leaf, codecFor("none", format.ByteArray))
	w.Dictionary(1, appendString(nil, "a"))
	w.Coded(nil, []byte{1}, []int32{0})
	require.NoError(t, w.Finish())
	read := func(dictionaries int) error {
		pages := append(slices.Repeat(chunk.dictionary, dictionaries), chunk.dataPages...)
		column := newColumn(io.NewSectionReader(bytes.NewReader(pages), 0, int64(len(pages))), leaf, &chunk.Meta, 64)
		return column.appendTo(new(schema.Vector), 1)
	}
	require.NoError(t, read(1))
	require.ErrorContains(t, read(2), "two dictionaries")
}
