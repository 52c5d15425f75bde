package codec

import (
	"bufio"
	"errors"
	"io"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zlib"
	"github.com/pierrec/lz4/v4"
)

// openHadoopBlocks reads the framing of Hadoop's BlockCompressorStream: a block's size, then
// chunks, each after its packed size, until the block is full. Decode unpacks a chunk into dst.
//
// The format has no checksum and no end mark, so a cut exactly between blocks cannot be seen.
func openHadoopBlocks(r *bufio.Reader, decode func(dst, chunk []byte) (int, error)) io.Reader {
	f := &fields{r: r}
	var chunk, unpacked []byte
	left := 0
	return &blockReader{next: func() ([]byte, error) {
		if left == 0 {
			if _, err := r.Peek(1); err != nil {
				return nil, err
			}
			// A block is as large as its writer's largest write, but a chunk is bounded.
			left = int(int32(f.number(4)))
			if left < 0 {
				f.fail("a block has a negative size")
			}
			return nil, f.err
		}
		if chunk = f.read(chunk, f.blockSize()); f.err != nil {
			return nil, f.err
		}
		unpacked = resize(unpacked, min(left, maxBlock, maxExpansion*len(chunk)))
		n, err := decode(unpacked, chunk)
		if err != nil || n == 0 {
			return nil, errors.New("a block is corrupt")
		}
		left -= n
		return unpacked[:n], nil
	}}
}

// maxExpansion is the most that one byte of LZ4 stands for. One of Snappy stands for less.
const maxExpansion = 255

func startsWith(r *bufio.Reader, magic string) bool {
	start, _ := r.Peek(len(magic)) // an error comes again at the next read
	return string(start) == magic
}

func openSnappy(r *bufio.Reader) (io.Reader, error) {
	if startsWith(r, "\xff\x06\x00\x00sNaPpY") {
		return snappy.NewReader(r), nil
	}
	if startsWith(r, "\x82SNAPPY\x00") {
		return nil, errors.New("snappy-java's stream format is not read, only Hadoop's and the framed one")
	}
	return openHadoopBlocks(r, func(dst, chunk []byte) (int, error) {
		if n, err := snappy.DecodedLen(chunk); err != nil || n > len(dst) {
			return 0, snappy.ErrCorrupt
		}
		content, err := snappy.Decode(dst, chunk)
		return len(content), err
	}), nil
}

func openLZ4(r *bufio.Reader) (io.Reader, error) {
	if startsWith(r, "\x04\x22\x4d\x18") {
		return lz4.NewReader(r), nil
	}
	return openHadoopBlocks(r, func(dst, chunk []byte) (int, error) { return lz4.UncompressBlock(chunk, dst) }), nil
}

// A zlibMembers reads zlib streams to the end of the input, since Hadoop appends by starting another.
type zlibMembers struct {
	input  *bufio.Reader
	member io.Reader
}

func openDeflate(r *bufio.Reader) (io.Reader, error) {
	member, err := zlib.NewReader(r)
	return zlibMembers{r, member}, err
}

func (z zlibMembers) Read(p []byte) (int, error) {
	n, err := z.member.Read(p)
	if errors.Is(err, io.EOF) {
		if _, err = z.input.Peek(1); err == nil {
			err = z.member.(zlib.Resetter).Reset(z.input, nil)
		}
	}
	return n, err
}
