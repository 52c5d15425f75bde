package schema

import "slices"

// StartPacking lets AppendAgain add rows that share the entries of earlier ones. The vector must have at most MaxCodes rows.
// Packing ends when Append would pass that limit, at any other way of appending many rows, and when the vector is truncated.
func (v *Vector) StartPacking() {
	if v.packing {
		return
	}
	v.packing, v.codes, v.unpacked = true, v.codes[:0], v.size()
	for row := range v.valid {
		v.codes = le.AppendUint16(v.codes, uint16(row))
	}
}

// Packing reports whether AppendAgain may be called.
func (v *Vector) Packing() bool { return v.packing }

// AppendAgain adds a copy of each of some earlier rows. bytes is at least the length of their values together, if those are strings.
func (v *Vector) AppendAgain(rows []uint16, bytes int) {
	if v.unpacked += len(rows) * v.rowSize(0); v.width == 0 {
		v.unpacked += bytes
	}
	had := len(v.valid)
	valid, codes := slices.Grow(v.valid, len(rows))[:had+len(rows)], slices.Grow(v.codes, 2*len(rows))[:2*(had+len(rows))]
	addedValid, addedCodes := valid[had:][:len(rows)], codes[2*had:]
	for i, row := range rows {
		addedValid[i] = valid[row]
		putUint16At(addedCodes, i, uint16At(codes, int(row)))
	}
	v.valid, v.codes = valid, codes
}

// rowSize is what a row takes when it is not packed, if its value is a string of some length or else of the vector's width.
func (v *Vector) rowSize(length int) int {
	if v.width > 0 {
		return v.width + 1
	}
	return length + 4 + 1
}

// StopPacking gives each row an entry of its own again.
func (v *Vector) StopPacking() { v.stopPackingAt(len(v.valid)) }

// stopPackingAt is StopPacking for a vector of which only so many rows are still needed.
func (v *Vector) stopPackingAt(rows int) {
	if !v.packing {
		return
	}
	packed := *v
	if rows > 0 {
		packed.data, packed.ends = slices.Clone(v.data), slices.Clone(v.ends)
	}
	*v = Vector{width: v.width, data: v.data[:0], ends: v.ends[:0], valid: v.valid[:0], codes: v.codes[:0]}
	for row := range min(rows, packed.Len()) {
		v.AppendFrom(&packed, row)
	}
}
