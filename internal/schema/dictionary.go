package schema

import (
	"bytes"

	"github.com/zeebo/xxh3"
)

// MaxCodes is the most entries that a Dictionary may be given.
const MaxCodes = 1<<16 - 1

// A Dictionary numbers distinct values in order of appearance. Reset it before use.
type Dictionary struct {
	entries Vector
	slots   []uint16 // an open hash table of codes, each plus one
}

// Reset empties the dictionary, for values of the given width.
func (d *Dictionary) Reset(width int) {
	d.entries.width = width
	d.entries.truncate(0)
	d.slots = append(d.slots[:0], make([]uint16, 1024)...)
}

// Len counts the entries.
func (d *Dictionary) Len() int { return len(d.entries.valid) }

// Size is the length of all entries together.
func (d *Dictionary) Size() int { return len(d.entries.data) }

// Entry returns the value that has a code.
func (d *Dictionary) Entry(code int) []byte { return d.entries.Entry(code) }

// Code returns a value's code, adding the value if it is new.
func (d *Dictionary) Code(value []byte) int {
	slot := d.find(value)
	if *slot > 0 {
		return int(*slot - 1)
	}
	d.entries.Append(value)
	*slot = uint16(d.Len())
	if 4*d.Len() > len(d.slots) {
		d.slots = append(d.slots[:0], make([]uint16, 4*len(d.slots))...)
		for code := range d.Len() {
			*d.find(d.Entry(code)) = uint16(code + 1)
		}
	}
	return d.Len() - 1
}

func (d *Dictionary) find(value []byte) *uint16 {
	for i := xxh3.Hash(value); ; i++ {
		slot := &d.slots[i&uint64(len(d.slots)-1)]
		if *slot == 0 || bytes.Equal(d.Entry(int(*slot-1)), value) {
			return slot
		}
	}
}
