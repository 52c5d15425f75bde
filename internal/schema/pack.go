package schema

import (
	"bytes"
	"errors"
	"slices"
)

var noNulls = bytes.Repeat([]byte{1}, MaxCodes)

// A Packer turns batches into bytes. Repetitive columns are stored as a dictionary and codes, which
// halves the buffer and spares the Parquet encoder a lookup for each row.
type Packer struct {
	dictionary Dictionary
	codes      []byte
}

// Append appends a batch. All numbers are little-endian uint32s: the
// rows, the columns, and for each column its width, its unpacked size and its four arrays, each
// after its length. The array that marks NULLs is left empty if there are none.
func (p *Packer) Append(dst []byte, b *Batch) []byte {
	dst = le.AppendUint32(le.AppendUint32(dst, uint32(b.Rows)), uint32(len(b.Vectors)))
	for _, v := range b.Vectors {
		dst = le.AppendUint32(le.AppendUint32(dst, uint32(v.width)), uint32(v.size()))
		if !v.Packed() && p.encode(&v) {
			v.data, v.ends, v.codes = p.dictionary.entries.data, p.dictionary.entries.ends, p.codes
		}
		if len(v.valid) <= len(noNulls) && bytes.IndexByte(v.valid, 0) < 0 {
			v.valid = nil
		}
		for _, array := range v.arrays() {
			dst = append(le.AppendUint32(dst, uint32(len(*array))), *array...)
		}
	}
	return dst
}

// TooVaried reports whether so many distinct values among the first rows of a column make it not worth packing.
func TooVaried(values, rows int) bool { return values > 250+rows/8 }

// encode fills the dictionary and codes, or gives up as soon as the values prove too varied.
func (p *Packer) encode(v *Vector) bool {
	rows := len(v.valid)
	if v.width == 1 || rows < 256 || rows > MaxCodes {
		return false
	}
	p.dictionary.Reset(v.width)
	p.codes = slices.Grow(p.codes[:0], 2*rows)[:2*rows]
	for row, valid := range v.valid {
		code := 0
		if valid != 0 {
			if code = p.dictionary.Code(v.Entry(row)); TooVaried(code, row) {
				return false
			}
		}
		putUint16At(p.codes, row, uint16(code))
	}
	return true
}

var errCutShort = errors.New("a packed batch is cut short")

// Unpack returns the batch that a Packer wrote. It keeps data.
func Unpack(data []byte) (*Batch, error) {
	short := false
	take := func(n int) (taken []byte) {
		if short = short || n > len(data); short {
			return make([]byte, 4)
		}
		taken, data = data[:n:n], data[n:]
		return taken
	}
	number := func() int { return int(le.Uint32(take(4))) }

	b := &Batch{Rows: number()}
	b.Vectors = make([]Vector, min(number(), MaxColumns+1))
	for i := range b.Vectors {
		v := &b.Vectors[i]
		v.width, v.unpacked = number(), number()
		for _, array := range v.arrays() {
			*array = take(number())
		}
		if len(v.valid) == 0 {
			v.valid = noNulls[:min(b.Rows, len(noNulls))]
		}
	}
	if short {
		return nil, errCutShort
	}
	return b, nil
}

func (v *Vector) arrays() [4]*[]byte { return [...]*[]byte{&v.data, &v.ends, &v.valid, &v.codes} }
