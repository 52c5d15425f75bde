package codec

import (
	"bufio"
	"encoding/binary"
	"errors"
	"hash/adler32"
	"hash/crc32"
	"io"
	"math/bits"

	"github.com/anchore/go-lzo"
)

const (
	lzopMagic = "\x89LZO\x00\r\n\x1a\n"
	// lzopLongHeader is the version from which a header has three more fields.
	lzopLongHeader = 0x0940
)

// The flags of an lzop header.
const (
	contentAdler = 0x0001
	packedAdler  = 0x0002
	extraField   = 0x0040
	contentCRC   = 0x0100
	packedCRC    = 0x0200
	multipart    = 0x0400
	filtered     = 0x0800
	headerCRC    = 0x1000
)

// An lzopFile reads the framing of one member of an .lzo file.
type lzopFile struct {
	fields
	flags uint32
}

func (f *lzopFile) readHeader() {
	if string(f.read(nil, len(lzopMagic))) != lzopMagic {
		f.fail("no lzop header")
	}
	input, adler, crc := f.r, adler32.New(), crc32.NewIEEE()
	f.r = io.TeeReader(input, io.MultiWriter(adler, crc))
	longer := 0
	if f.number(2) >= lzopLongHeader {
		longer = 1
	}
	f.read(nil, 2+2*longer) // the library's version, and the version needed
	method := f.number(1)
	f.read(nil, longer) // the level
	f.flags = f.number(4)
	if method < 1 || method > 3 || f.flags&(extraField|multipart|filtered) != 0 {
		f.fail("a method other than LZO1X, a filter, an extra field or a part of an archive")
	}
	f.read(nil, 8+4*longer)       // the mode and the time
	f.read(nil, int(f.number(1))) // the name
	f.r = input

	sum := adler
	if f.flags&headerCRC != 0 {
		sum = crc
	}
	if f.number(4) != sum.Sum32() {
		f.fail("the header's checksum is wrong")
	}
}

// An lzopBlock is a block's header. The block is stored as it is if both sizes are equal.
type lzopBlock struct {
	size, packedSize int
	// sums counts the checksums: those of the content, then those of the packed bytes.
	sums int
}

// readBlock returns the sizes of the next block, or a size of 0 at the member's end.
func (f *lzopFile) readBlock() (b lzopBlock) {
	if b.size = f.blockSize(); b.size == 0 {
		return b
	}
	if b.packedSize = f.blockSize(); b.packedSize == 0 || b.packedSize > b.size {
		f.fail("a block of %d bytes claims to be packed in %d", b.size, b.packedSize)
	}
	b.sums = bits.OnesCount32(f.flags & (contentAdler | contentCRC))
	if b.packedSize < b.size {
		b.sums += bits.OnesCount32(f.flags & (packedAdler | packedCRC))
	}
	return b
}

// verify checks data against the checksums that the flags announce, and returns the other sums.
func (f *lzopFile) verify(sums, data []byte, adlerFlag, crcFlag uint32) []byte {
	check := func(flag uint32, sum func([]byte) uint32) {
		if f.flags&flag != 0 && len(sums) > 0 {
			if binary.BigEndian.Uint32(sums) != sum(data) {
				f.fail("a block's checksum is wrong")
			}
			sums = sums[4:]
		}
	}
	check(adlerFlag, adler32.Checksum)
	check(crcFlag, crc32.ChecksumIEEE)
	return sums
}

func openLzop(r *bufio.Reader) (io.Reader, error) {
	f := &lzopFile{fields: fields{r: r}}
	f.readHeader()
	var sums, packed, unpacked []byte
	return &blockReader{next: func() ([]byte, error) {
		b := f.readBlock()
		if f.err == nil && b.size == 0 {
			if _, err := r.Peek(1); err != nil {
				return nil, err
			}
			f.readHeader()
			return nil, f.err
		}
		sums = f.read(sums, 4*b.sums)
		packed = f.read(packed, b.packedSize)
		content := packed
		if f.err == nil && b.packedSize < b.size {
			unpacked = resize(unpacked, b.size)
			if n, err := lzo.Decompress(packed, unpacked); err != nil || n != b.size {
				f.fail("a block is corrupt")
			}
			content = unpacked
		}
		f.verify(f.verify(sums, content, contentAdler, contentCRC), packed, packedAdler, packedCRC)
		return content, f.err
	}}, f.err
}

// LZOIndex writes the .lzo.index by which hadoop-lzo splits an .lzo file: the offset of each
// block, as a big-endian 64-bit integer. It reads headers only, and writes nothing unless they
// lead exactly to the end of the file. Errors are as for Open.
func LZOIndex(r io.ReaderAt, size int64, w io.Writer) (blocks int, err error) {
	if size == 0 {
		return 0, nil
	}
	file := io.NewSectionReader(r, 0, size)
	s := &stream{codec: "lzo", source: source{Reader: file}}
	f := &lzopFile{fields: fields{r: &s.source}}
	f.readHeader()
	var index []byte
	// A SectionReader's Seek fails only before its start.
	offset, _ := file.Seek(0, io.SeekCurrent)
	for b := f.readBlock(); b.size > 0 && f.err == nil; b = f.readBlock() {
		index = binary.BigEndian.AppendUint64(index, uint64(offset))
		offset, _ = file.Seek(int64(4*b.sums+b.packedSize), io.SeekCurrent)
	}
	if f.err == nil && offset+4 != size {
		f.err = errors.New("more follows the last block, where hadoop-lzo stops reading")
	}
	if f.err != nil {
		return 0, s.blame(f.err)
	}
	_, err = w.Write(index)
	return len(index) / 8, err
}
