// Package footer writes Parquet footers that Hive 2.3 can filter by.
package footer

import (
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// These mirror the library's footer structures, which cannot leave a chunk's count of NULLs out.
type (
	// A File is a whole footer.
	File struct {
		Version          int32                  `thrift:"1,required"`
		Schema           []format.SchemaElement `thrift:"2,required"`
		NumRows          int64                  `thrift:"3,required"`
		RowGroups        []Group                `thrift:"4,required"`
		KeyValueMetadata []format.KeyValue      `thrift:"5,optional"`
		CreatedBy        string                 `thrift:"6,optional"`
		ColumnOrders     []format.ColumnOrder   `thrift:"7,optional"`
	}
	// A Group is a row group in a File.
	Group struct {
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

// Store counts a chunk's NULLs only beside the old form of its bounds, or if it has nothing
// else. Given the count alone, Hive 2.3 fails on a filter for text and drops rows on one for numbers.
func Store(g format.RowGroup) Group {
	stored := Group{nil, g.TotalByteSize, g.NumRows, g.FileOffset, g.TotalCompressedSize, g.Ordinal}
	for _, c := range g.Columns {
		m, s := c.MetaData, c.MetaData.Statistics
		statistics := storedStatistics{Max: s.Max, Min: s.Min, MaxValue: s.MaxValue, MinValue: s.MinValue}
		if s.Min != nil && s.Max != nil || s.NullCount == m.NumValues {
			statistics.NullCount = thrift.New(s.NullCount)
		}
		stored.Columns = append(stored.Columns, storedChunk{c.FileOffset, storedMeta{
			m.Type, m.Encoding, m.PathInSchema, m.Codec, m.NumValues, m.TotalUncompressedSize, m.TotalCompressedSize,
			m.DataPageOffset, m.DictionaryPageOffset, statistics,
		}})
	}
	return stored
}

// Marshal encodes one of Parquet's own structures, which cannot fail.
func Marshal(structure any) []byte {
	encoded, err := thrift.Marshal(new(thrift.CompactProtocol), structure)
	if err != nil {
		panic(err)
	}
	return encoded
}
