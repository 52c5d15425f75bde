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
	start, ends, size := v.start(from), v.ends[4*from:4*to], len(dst)
	dst = slices.Grow(dst, int(v.start(to)-start)+len(ends)+copyBlock)
	room := dst[:cap(dst)]
	for ; len(ends) >= 4; ends = ends[4:] {
		end := le.Uint32(ends)
		le.PutUint32(room[size:], end-start)
		copyShort(room[size+4:], v.data[start:], int(end-start))
		size, start = size+4+int(end-start), end
	}
	return dst[:size]
}

// TakePlain appends up to MaxCodes values that stand as AppendPlain writes them, and returns what follows those.
func (v *Vector) TakePlain(plain []byte, n int) (rest []byte) {
	v.StopPacking()
	if v.valid = append(v.valid, noNulls[:n]...); v.width > 0 {
		v.data = append(v.data, plain[:n*v.width]...)
		return plain[n*v.width:]
	}
	rows := len(v.ends) / 4
	v.ends = slices.Grow(v.ends, 4*n)[:4*(rows+n)]
	data, ends := v.data, v.ends[4*rows:]
	for i := range n {
		start, length := len(data), int(le.Uint32(plain))
		data = slices.Grow(data, length+copyBlock)[:start+length]
		copyShort(data[start:], plain[4:], length)
		putUint32At(ends, i, uint32(len(data)))
		plain = plain[4+length:]
	}
	v.data = data
	return plain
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

// AppendRecoded appends another code for each value of a packed vector, from one row up to another. known has each entry's
// other code plus one, or 0 if it has none yet. It stops at the first value that has none, and returns that row.
func (v *Vector) AppendRecoded(dst, known []int32, from, to int) (_ []int32, next int) {
	codes := v.codes[2*from : 2*to]
	for i, valid := range v.valid[from:to] {
		if valid == 0 {
			continue
		}
		code := known[uint16At(codes, i)]
		if code == 0 {
			return dst, from + i
		}
		dst = append(dst, code-1)
	}
	return dst, to
}
