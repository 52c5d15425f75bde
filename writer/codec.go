package writer

import (
	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/format"
)

var codecs = map[string]compress.Codec{
	"snappy": fastSnappy{&parquet.Snappy},
	"zstd":   &parquet.Zstd,
	"gzip":   &parquet.Gzip,
	"none":   &parquet.Uncompressed,
}

// codecFor spends more on INT96, whose mostly equal bytes repay it with a fifth less.
func codecFor(name string, t format.Type) compress.Codec {
	if name == "snappy" && t == format.Int96 {
		return &parquet.Snappy
	}
	return codecs[name]
}

// compressLike has rows compressed as those of a file that they are to join. Some readers, parquet-go
// among them, take a column's codec from its first row group.
func (t *Table) compressLike(f *File) {
	for name, codec := range codecs {
		if codec.CompressionCodec() == f.parquet.Metadata().RowGroups[0].Columns[0].MetaData.Codec {
			t.Compression = name
		}
	}
}

func (t *Table) compressWith(name string) { t.Compression = name }

// fastSnappy compresses as Hadoop does. parquet-go's own codec takes twice as long to save a few percent.
type fastSnappy struct{ compress.Codec }

func (fastSnappy) Encode(dst, src []byte) ([]byte, error) {
	return s2.EncodeSnappy(dst[:cap(dst)], src), nil
}
