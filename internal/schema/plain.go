package schema

import (
	"bytes"
	"slices"
)

// AppendPresence appends a byte for each of the rows from from up to to: 1 for a value, 0 for NULL.
func (v *Vector) AppendPresence(dst []byte, from, to int) []byte {
	if len(v.valid) == 0 {
		return append(dst, make([]byte, to-from)...)
	}
	return append(dst, v.valid[from:to]...)
}

// AppendPlain appends those rows' values end to end, each string after its length as a uint32.
func (v *Vector) AppendPlain(dst []byte, from, to int) []byte {
	switch {
	case len(v.valid) == 0:
		return dst
	case v.Packed() || bytes.IndexByte(v.valid[from:to], 0) >= 0:
		return v.appendEach(dst, from, to)
	case v.width > 0:
		return append(dst, v.data[from*v.width:to*v.width]...)
	}
	start, ends := v.start(from), v.ends[4*from:4*to]
	dst = slices.Grow(dst, int(v.start(to)-start)+len(ends))
	for ; len(ends) >= 4; ends = ends[4:] {
		end := le.Uint32(ends)
		dst, start = append(le.AppendUint32(dst, end-start), v.data[start:end]...), end
	}
	return dst
}

func (v *Vector) appendEach(dst []byte, from, to int) []byte {
	for row := from; row < to; row++ {
		if v.valid[row] == 0 {
			continue
		}
		value := v.Value(row)
		if v.width == 0 {
			dst = le.AppendUint32(dst, uint32(len(value)))
		}
		dst = append(dst, value...)
	}
	return dst
}
