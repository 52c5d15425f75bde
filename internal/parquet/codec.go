package parquet

import (
	"github.com/klauspost/compress/s2"
	parquetgo "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/format"
)

var codecs = map[string]compress.Codec{
	"snappy": fastSnappy{&parquetgo.Snappy},
	"zstd":   &parquetgo.Zstd,
	"gzip":   &parquetgo.Gzip,
	"none":   &parquetgo.Uncompressed,
}

// codecFor has the library spend more on INT96, whose mostly equal bytes repay it with a fifth less.
func codecFor(name string, t format.Type) compress.Codec {
	switch {
	case name == "snappy" && t == format.Int96:
		return snappyByValue{&parquetgo.Snappy, putTimes}
	case name == "snappy" && t == format.ByteArray:
		return snappyByValue{codecs[name], putStrings}
	}
	return codecs[name]
}

// KnownCompression reports whether a name is snappy, zstd, gzip or none.
func KnownCompression(name string) bool { return codecs[name] != nil }

// Like returns the options for rows that are to join a file. They take its compression, since some
// readers, parquet-go among them, take a column's codec from its first row group.
func (o Options) Like(f *File) Options {
	for name, codec := range codecs {
		if codec.CompressionCodec() == f.footer.RowGroups[0].Columns[0].MetaData.Codec {
			o.Compression = name
		}
	}
	return o
}

// fastSnappy compresses as Hadoop does. parquet-go's own codec takes twice as long to save a few percent.
type fastSnappy struct{ compress.Codec }

func (fastSnappy) Encode(dst, src []byte) ([]byte, error) {
	return s2.EncodeSnappy(dst[:cap(dst)], src), nil
}
