package merge

import (
	"bytes"
	"errors"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/storage"
)

type memoryFile struct{ bytes.Buffer }

func (*memoryFile) Commit() error { return nil }
func (*memoryFile) Abort()        {}

func section(content []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content)))
}

// inMemory returns a merger, and a way to get the pieces that it has written.
func inMemory(shape Shape, size int64) (*Merger, func() [][]byte) {
	var files []*memoryFile
	m := New(shape, size, func() (storage.Writer, error) {
		files = append(files, new(memoryFile))
		return files[len(files)-1], nil
	})
	return m, func() (pieces [][]byte) {
		for _, f := range files {
			pieces = append(pieces, f.Bytes())
		}
		return pieces
	}
}

// merged returns the verified pieces that some files become.
func merged(t testing.TB, shape Shape, size int64, sources ...[]byte) [][]byte {
	t.Helper()
	m, pieces := inMemory(shape, size)
	for _, source := range sources {
		require.NoError(t, m.Add(section(source)))
	}
	require.NoError(t, m.Close())
	for _, piece := range pieces() {
		require.NoError(t, m.ReadBack(section(piece)))
	}
	_, err := m.Verify()
	require.NoError(t, err)
	return pieces()
}

func sniffed(t testing.TB, name string, content []byte) Shape {
	t.Helper()
	shape, err := Sniff(name, section(content))
	require.NoError(t, err)
	return shape
}

func TestVerifyCatchesAnyOtherRows(t *testing.T) {
	asText := func(rows ...int64) (text []byte) {
		for _, n := range rows {
			text = append(text, byte('0'+n), '\n')
		}
		return text
	}
	asParquet := func(rows ...int64) []byte {
		var events []event
		for _, n := range rows {
			events = append(events, event{ID: n})
		}
		return written(t, events)
	}
	for _, encode := range []func(...int64) []byte{asText, asParquet} {
		for _, wrong := range [][]int64{{1, 2}, {1, 2, 3, 3}, {1, 2, 4}, {2, 1, 3}} {
			m, _ := inMemory(sniffed(t, "f", encode(1)), 1000)
			require.NoError(t, errors.Join(m.Add(section(encode(1, 2))), m.Add(section(encode(3))), m.ReadBack(section(encode(wrong...)))))
			_, err := m.Verify()
			assert.ErrorContains(t, err, "checksum", wrong)
		}
	}
}

type failing struct{}

var errDisk = errors.New("the disk failed")

func (failing) ReadAt([]byte, int64) (int, error) { return 0, errDisk }

func TestFailedStorageIsNotBlamedOnTheFile(t *testing.T) {
	_, err := Sniff("a.csv", io.NewSectionReader(failing{}, 0, 100))
	assert.Equal(t, errDisk, err)

	m := New(sniffed(t, "a.csv", []byte("1\n")), 1000, func() (storage.Writer, error) { return nil, errDisk })
	assert.ErrorIs(t, m.Add(section([]byte("1\n"))), errDisk)
}
