package schema

import "slices"

// A Vector holds one column of a batch in a few flat arrays, so that a row costs no allocation.
// The zero Vector is a column of NULLs, of any length.
type Vector struct {
	width int
	data  []byte // the entries, end to end; a NULL's is empty or zero
	ends  []byte // if width is 0, a uint32 for each entry: where it ends in data
	valid []byte // for each row, 1 if it has a value and 0 if it is NULL
	codes []byte // if packed, a uint16 for each row: its entry. Otherwise row i has entry i.

	unpacked int // if packed, the size before packing
	// packing means that rows are packed as they are appended: see StartPacking.
	packing bool
}

// Append adds a row. The vector must not have come from Unpack.
func (v *Vector) Append(value []byte) {
	if v.packing && len(v.valid) >= MaxCodes {
		v.StopPacking()
	} else if v.packing {
		v.codes, v.unpacked = le.AppendUint16(v.codes, uint16(v.Entries())), v.unpacked+v.rowSize(len(value))
	}
	v.data = append(v.data, value...)
	v.valid = append(v.valid, 1)
	if v.width == 0 {
		v.ends = le.AppendUint32(v.ends, uint32(len(v.data)))
	}
}

// Grow makes room for so many more rows, and for so many bytes if they are strings.
func (v *Vector) Grow(rows, bytes int) {
	if v.valid = slices.Grow(v.valid, rows); v.width > 0 {
		bytes = rows * v.width
	} else {
		v.ends = slices.Grow(v.ends, 4*rows)
	}
	v.data = slices.Grow(v.data, bytes)
}

// AppendNull adds a NULL, as Append does a value.
func (v *Vector) AppendNull() {
	v.Append(zeros[:v.width])
	v.valid[len(v.valid)-1] = 0
}

// AppendFrom adds a row of another vector.
func (v *Vector) AppendFrom(from *Vector, row int) {
	if from.Null(row) {
		v.AppendNull()
	} else {
		v.Append(from.Value(row))
	}
}

// Len counts the rows that were appended.
func (v *Vector) Len() int { return len(v.valid) }

// Null reports whether a row is NULL.
func (v *Vector) Null(row int) bool { return row >= len(v.valid) || v.valid[row] == 0 }

// Value returns a row that is not NULL. The slice is the vector's own.
func (v *Vector) Value(row int) []byte {
	if v.Packed() {
		row = v.Code(row)
	}
	return v.Entry(row)
}

// Packed reports whether rows have codes, and so may share an entry.
func (v *Vector) Packed() bool { return len(v.codes) > 0 }

// Code returns the entry that a row of a packed vector has.
func (v *Vector) Code(row int) int { return int(le.Uint16(v.codes[2*row:])) }

// Entries counts the entries.
func (v *Vector) Entries() int {
	if v.width > 0 {
		return len(v.data) / v.width
	}
	return len(v.ends) / 4
}

// Entry returns the value of entry i.
func (v *Vector) Entry(i int) []byte {
	if v.width > 0 {
		return v.data[i*v.width : (i+1)*v.width]
	}
	return v.data[v.start(i):le.Uint32(v.ends[4*i:])]
}

// start is where string entry i starts in data.
func (v *Vector) start(i int) uint32 {
	if i == 0 {
		return 0
	}
	return le.Uint32(v.ends[4*i-4:])
}

// truncate keeps the first rows, and ends any packing.
func (v *Vector) truncate(rows int) {
	v.stopPackingAt(rows)
	if len(v.valid) < rows { // as one that stays empty, and so is all NULL
		return
	}
	v.valid = v.valid[:rows]
	size := rows * v.width
	if v.width == 0 {
		v.ends, size = v.ends[:4*rows], int(v.start(rows))
	}
	v.data = v.data[:size]
}

func (v *Vector) size() int { return max(v.unpacked, len(v.data)+len(v.ends)+len(v.valid)) }
