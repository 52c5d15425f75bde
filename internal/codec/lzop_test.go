package codec

import (
	"bytes"
	"encoding/binary"
	"io"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type meteredFile struct {
	io.ReaderAt
	read int
}

func (f *meteredFile) ReadAt(p []byte, offset int64) (int, error) {
	f.read += len(p)
	return f.ReaderAt.ReadAt(p, offset)
}

func TestLZOIndexPointsAtEachBlock(t *testing.T) {
	const lzopBlockSize = 256 << 10
	for name, want := range map[string]int{"long.lzo": 3, "rows.crc.lzo": 1, "tiny.stored.lzo": 1, "empty.lzo": 0} {
		data := fixture(t, name)
		file := &meteredFile{ReaderAt: bytes.NewReader(data)}
		var index bytes.Buffer
		blocks, err := LZOIndex(file, int64(len(data)), &index)
		require.NoError(t, err, name)
		require.Equal(t, want, blocks, name)
		require.Equal(t, 8*want, index.Len(), name)
		assert.Less(t, file.read, 100, name)

		// Read as a split is read: the header, then on from an offset.
		for block := range blocks {
			header := data[:binary.BigEndian.Uint64(index.Bytes())]
			split := data[binary.BigEndian.Uint64(index.Bytes()[8*block:]):]
			text, err := decode(name, bytes.NewReader(slices.Concat(header, split)))
			require.NoError(t, err, name)
			assert.Equal(t, textOf(t, name)[block*lzopBlockSize:], text, name)
		}
	}
}

func TestLZOIndexWritesNothingForADamagedFile(t *testing.T) {
	damaged := [][]byte{fixture(t, "rows.members.lzo"), fixture(t, "rows.csv")}
	long := fixture(t, "long.lzo")
	for size := 1; size < len(long); size++ {
		damaged = append(damaged, long[:size])
	}
	for _, data := range damaged {
		var index bytes.Buffer
		_, err := LZOIndex(bytes.NewReader(data), int64(len(data)), &index)
		require.ErrorIs(t, err, ErrDamaged, "%d bytes", len(data))
		require.Zero(t, index.Len())
	}
}

func TestLZOIndexPassesOnReadErrors(t *testing.T) {
	file, err := os.Open("testdata/long.lzo")
	require.NoError(t, err)
	require.NoError(t, file.Close())
	_, err = LZOIndex(file, 1000, io.Discard)
	assert.ErrorIs(t, err, os.ErrClosed)
	assert.NotErrorIs(t, err, ErrDamaged)
}
