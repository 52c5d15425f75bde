package ingest

import (
	"hash/maphash"
	"strings"
)

const (
	seenSlots = 1 << 12
	// headBytes of a field are hashed and compared as four words, with no call and no branch on its length.
	headBytes = 32
)

// seenFields are the distinct fields of a column as they are written, quotes and all.
type seenFields struct {
	// slots is an open hash table of places in fields. The first of those stands for none, and equals no field.
	slots  *[seenSlots]uint16
	fields []seenField
	// tails has what follows the heads, end to end.
	tails []byte
}

type seenField struct {
	a, b, c, d uint64 // the head, filled up with zeros
	tail       uint32
	// size counts the byte that ends the field, and so is never 0. row is the first of the batch that had the field.
	size, row uint16
}

var (
	// headMasks has at offset headBytes-n the mask that keeps the first n bytes of a head.
	headMasks = [2 * headBytes]byte([]byte(strings.Repeat("\xff", headBytes) + strings.Repeat("\x00", headBytes)))
	tailSeed  = maphash.MakeSeed()
)

func (s *seenFields) reset() {
	if s.slots == nil {
		s.slots = new([seenSlots]uint16)
	}
	clear(s.slots[:])
	s.fields, s.tails = append(s.fields[:0], seenField{}), s.tails[:0]
}

// full reports whether appendRows must not be called again before a reset.
func (s *seenFields) full() bool { return len(s.fields) > seenSlots/2 }

// appendRows goes through a column's fields from one row of a block on, which is to become row next of the batch. For each it
// appends the row of the batch that first had it, and adds its length to bytes. It stops at a field that is new, and notes that.
func (s *seenFields) appendRows(rows []uint16, in *block, field, row, next int) (_ []uint16, bytes int) {
	text, fields, slots := in.text, s.fields, s.slots
	var last [headBytes]byte
	for at, end := row*in.width+field, in.rows*in.width; at < end; at, next = at+in.width, next+1 {
		start, size := int(in.starts[at]), in.starts[at+1]-in.starts[at]
		length, head, tail := int(size)-1, &last, text[:0]
		if start+headBytes <= len(text) {
			head = (*[headBytes]byte)(text[start : start+headBytes : start+headBytes])
		} else {
			copy(last[:], text[start:])
		}
		mask := (*[headBytes]byte)(headMasks[headBytes-min(length, headBytes):])
		a, b := le.Uint64(head[:])&le.Uint64(mask[:]), le.Uint64(head[8:])&le.Uint64(mask[8:])
		c, d := le.Uint64(head[16:])&le.Uint64(mask[16:]), le.Uint64(head[24:])&le.Uint64(mask[24:])
		hash := a*0x9e3779b97f4a7c15 + b*0xc2b2ae3d27d4eb4f + c*0x94d049bb133111eb + d*0xbf58476d1ce4e5b9
		if length > headBytes {
			tail = text[start+headBytes : start+length]
			hash += maphash.Bytes(tailSeed, tail)
		}
		for i := (hash ^ hash>>32) * 0x9e3779b97f4a7c15 >> 52; ; i++ {
			slot := &slots[i%seenSlots]
			f := &fields[*slot]
			if (f.a^a)|(f.b^b)|(f.c^c)|(f.d^d)|uint64(f.size^size) == 0 && (len(tail) == 0 || string(s.tails[f.tail:][:len(tail)]) == string(tail)) {
				rows, bytes = append(rows, f.row), bytes+length
				break
			}
			if *slot == 0 {
				*slot = uint16(len(fields))
				s.fields, s.tails = append(fields, seenField{a, b, c, d, uint32(len(s.tails)), size, uint16(next)}), append(s.tails, tail...)
				return rows, bytes
			}
		}
	}
	return rows, bytes
}
