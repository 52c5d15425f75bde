package parquet

import (
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// These mirror the library's footer structures, which cannot leave a chunk's count of NULLs out.
type (
	storedFooter struct {
		Version          int32                  `thrift:"1,required"`
		Schema           []format.SchemaElement `thrift:"2,required"`
		NumRows          int64                  `thrift:"3,required"`
		RowGroups        []storedGroup          `thrift:"4,required"`
		KeyValueMetadata []format.KeyValue      `thrift:"5,optional"`
		CreatedBy        string                 `thrift:"6,optional"`
		ColumnOrders     []format.ColumnOrder   `thrift:"7,optional"`
	}
	storedGroup struct {
		Columns             []storedChunk `thrift:"1,required"`
		TotalByteSize       int64         `thrift:"2,required"`
		NumRows             int64         `thrift:"3,required"`
		FileOffset          int64         `thrift:"5,optional"`
		TotalCompressedSize int64         `thrift:"6,optional"`
		Ordinal             int16         `thrift:"7,optional,writezero"`
	}
	storedChunk struct {
		FileOffset int64      `thrift:"2,required"`
		MetaData   storedMeta `thrift:"3,optional"`
	}
	storedMeta struct {
		Type                  format.Type             `thrift:"1,required"`
		Encoding              []format.Encoding       `thrift:"2,required"`
		PathInSchema          []string                `thrift:"3,required"`
		Codec                 format.CompressionCodec `thrift:"4,required"`
		NumValues             int64                   `thrift:"5,required"`
		TotalUncompressedSize int64                   `thrift:"6,required"`
		TotalCompressedSize   int64                   `thrift:"7,required"`
		DataPageOffset        int64                   `thrift:"9,required"`
		DictionaryPageOffset  int64                   `thrift:"11,optional"`
		Statistics            storedStatistics        `thrift:"12,optional"`
	}
	storedStatistics struct {
		Max       []byte             `thrift:"1"`
		Min       []byte             `thrift:"2"`
		NullCount thrift.Null[int64] `thrift:"3,optional"`
		MaxValue  []byte             `thrift:"5"`
		MinValue  []byte             `thrift:"6"`
	}
)

// store counts a chunk's NULLs only beside the old form of its bounds, or if it has nothing
// else. Given the count alone, Hive 2.3 fails on a filter for text and drops rows on one for numbers.
// The readers of an Iceberg table have no such fault, so allNulls counts them in every chunk.
func store(g format.RowGroup, allNulls bool) storedGroup {
	stored := storedGroup{nil, g.TotalByteSize, g.NumRows, g.FileOffset, g.TotalCompressedSize, g.Ordinal}
	for _, c := range g.Columns {
		m, s := c.MetaData, c.MetaData.Statistics
		statistics := storedStatistics{Max: s.Max, Min: s.Min, MaxValue: s.MaxValue, MinValue: s.MinValue}
		if allNulls || s.Min != nil && s.Max != nil || s.NullCount == m.NumValues {
			statistics.NullCount = thrift.New(s.NullCount)
		}
		stored.Columns = append(stored.Columns, storedChunk{c.FileOffset, storedMeta{
			m.Type, m.Encoding, m.PathInSchema, m.Codec, m.NumValues, m.TotalUncompressedSize, m.TotalCompressedSize,
			m.DataPageOffset, m.DictionaryPageOffset, statistics,
		}})
	}
	return stored
}

// marshal encodes one of Parquet's own structures, which cannot fail.
func marshal(structure any) []byte {
	encoded, err := thrift.Marshal(new(thrift.CompactProtocol), structure)
	if err != nil {
		panic(err)
	}
	return encoded
}

// newFooter returns a footer for some row groups, which lacks only its version, schema and notes.
func newFooter(groups []format.RowGroup, columns int, createdBy string, allNulls bool) *storedFooter {
	footer := &storedFooter{CreatedBy: createdBy, ColumnOrders: slices.Repeat([]format.ColumnOrder{{Value: &format.TypeDefinedOrder{}}}, columns)}
	for _, g := range groups {
		footer.NumRows += g.NumRows
		footer.RowGroups = append(footer.RowGroups, store(g, allNulls))
	}
	return footer
}

// withTail adds to an encoded footer the bytes that end a file.
func withTail(footer []byte) []byte {
	return append(le.AppendUint32(footer, uint32(len(footer))), Magic...)
}

// Groups are a file's row groups as its footer will list them. The zero value has none.
type Groups struct {
	All  []format.RowGroup
	Rows int
	size int64
}

// End is the offset at which the next chunk, or else the footer, starts.
func (g *Groups) End() int64 { return int64(len(Magic)) + g.size }

// Begin starts a row group, whose chunks are then given to Add in order.
func (g *Groups) Begin(rows int) {
	g.All = append(g.All, format.RowGroup{NumRows: int64(rows), FileOffset: g.End(), Ordinal: int16(len(g.All))})
	g.Rows += rows
}

// Add enters the next chunk. Its DataPageOffset must count from the chunk's own start.
func (g *Groups) Add(meta format.ColumnMetaData) {
	if meta.DataPageOffset > 0 {
		meta.DictionaryPageOffset = g.End()
	}
	meta.DataPageOffset += g.End()
	last := &g.All[len(g.All)-1]
	last.Columns = append(last.Columns, format.ColumnChunk{FileOffset: g.End(), MetaData: meta})
	last.TotalByteSize += meta.TotalUncompressedSize
	last.TotalCompressedSize += meta.TotalCompressedSize
	g.size += meta.TotalCompressedSize
}
