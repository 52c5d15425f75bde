package schema

import "slices"

// A short value is copied as a block of this size, which spares a call and its branches on the length.
const copyBlock = 48

// copyShort copies n bytes to where there is room for copyBlock more. It takes three steps, since the compiler calls a function to
// copy more than 16 bytes.
func copyShort(to, from []byte, n int) {
	if n > copyBlock || cap(from) < copyBlock {
		copy(to, from[:n])
		return
	}
	to, from = to[:copyBlock], from[:copyBlock]
	*(*[16]byte)(to) = [16]byte(from)
	*(*[16]byte)(to[16:]) = [16]byte(from[16:])
	*(*[16]byte)(to[32:]) = [16]byte(from[32:])
}

// AppendQuickly is Append for a value cut from a larger buffer.
func (v *Vector) AppendQuickly(value []byte) {
	start, end := len(v.data), len(v.data)+len(value)
	if v.packing || cap(v.data) < end+copyBlock {
		v.Append(value)
		return
	}
	v.data, v.valid = v.data[:end], append(v.valid, 1)
	if copyShort(v.data[start:], value, len(value)); v.width == 0 {
		v.ends = append(v.ends, byte(end), byte(end>>8), byte(end>>16), byte(end>>24))
	}
}

// AppendAll appends values that are cut from larger buffers. A nil value is NULL.
func (v *Vector) AppendAll(values [][]byte) {
	v.StopPacking()
	size, rows, room := len(v.data), len(v.valid), len(values)*v.width+copyBlock
	if v.width == 0 {
		for _, value := range values {
			room += len(value)
		}
		v.ends = slices.Grow(v.ends, 4*len(values))[:4*(rows+len(values))]
	}
	v.valid = append(v.valid, noNulls[:len(values)]...)
	data := slices.Grow(v.data, room)[:size+room]
	for i, value := range values {
		if value == nil {
			value, v.valid[rows+i] = zeros[:v.width], 0
		}
		copyShort(data[size:], value, len(value))
		if size += len(value); v.width == 0 {
			putUint32At(v.ends, rows+i, uint32(size))
		}
	}
	v.data = data[:size]
}

var zeros [copyBlock]byte

// A Span is the bytes of a text from Start up to, but without, End.
type Span struct{ Start, End uint16 }

// AppendSpans appends strings that stand in order in one text.
func (v *Vector) AppendSpans(text []byte, spans []Span) {
	v.StopPacking()
	size, rows := len(v.data), len(v.valid)
	data := slices.Grow(v.data, int(spans[len(spans)-1].End-spans[0].Start)+copyBlock)
	v.ends = slices.Grow(v.ends, 4*len(spans))[:4*(rows+len(spans))]
	data, ends := data[:cap(data)], v.ends[4*rows:]
	for i, s := range spans {
		copyShort(data[size:], text[s.Start:], int(s.End-s.Start))
		size += int(s.End - s.Start)
		putUint32At(ends, i, uint32(size))
	}
	v.data, v.valid = data[:size], append(v.valid, noNulls[:len(spans)]...)
}

// Room returns the memory of so many more rows of a fixed width: their values, with 16 bytes to spare, and a byte for
// each that is to be 0 for NULL and otherwise 1. Extend then adds the first of them.
func (v *Vector) Room(rows int) (values, valid []byte) {
	v.StopPacking()
	size := rows*v.width + 16
	v.data, v.valid = slices.Grow(v.data, size), slices.Grow(v.valid, rows)
	return v.data[len(v.data):][:size], v.valid[len(v.valid):][:rows]
}

// Extend adds rows that were written to the Room.
func (v *Vector) Extend(rows int) {
	v.data, v.valid = v.data[:len(v.data)+rows*v.width], v.valid[:len(v.valid)+rows]
}
