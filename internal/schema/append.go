package schema

// AppendQuickly is Append for a value cut from a larger buffer. A short one is copied as a block
// of fixed size, which spares a call and its branches on the length.
func (v *Vector) AppendQuickly(value []byte) {
	const block = 48
	start, end := len(v.data), len(v.data)+len(value)
	if len(value) <= block && cap(value) >= block && cap(v.data)-start >= block {
		to, from := (*[block]byte)(v.data[start:start+block]), (*[block]byte)(value[:block])
		a, b, c := [16]byte(from[:]), [16]byte(from[16:]), [16]byte(from[32:])
		*(*[16]byte)(to[:]), *(*[16]byte)(to[16:]), *(*[16]byte)(to[32:]) = a, b, c
		v.data = v.data[:end]
	} else {
		v.data = append(v.data, value...)
	}
	v.valid = append(v.valid, 1)
	if v.width == 0 {
		v.ends = append(v.ends, byte(end), byte(end>>8), byte(end>>16), byte(end>>24))
	}
}
