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
	values  [][]byte // the entries again, quicker to reach
	slots   []uint16 // an open hash table of codes, each plus one
}

// Reset empties the dictionary, for values of the given width.
func (d *Dictionary) Reset(width int) {
	d.entries.width = width
	d.entries.truncate(0)
	d.values = d.values[:0]
	d.slots = append(d.slots[:0], make([]uint16, 4096)...)
}

// Len counts the entries.
func (d *Dictionary) Len() int { return len(d.entries.valid) }

// Size is the length of all entries together.
func (d *Dictionary) Size() int { return len(d.entries.data) }

// AppendPlain appends the entries as Vector.AppendPlain does.
func (d *Dictionary) AppendPlain(dst []byte) []byte { return d.entries.AppendPlain(dst, 0, d.Len()) }

// Code returns a value's code, adding the value if it is new.
func (d *Dictionary) Code(value []byte) int {
	for i := xxh3.Hash(value); ; i++ {
		slot := &d.slots[i&uint64(len(d.slots)-1)]
		if *slot == 0 {
			return d.add(value, slot)
		}
		if bytes.Equal(d.values[*slot-1], value) {
			return int(*slot - 1)
		}
	}
}

func (d *Dictionary) add(value []byte, slot *uint16) int {
	d.entries.Append(value)
	d.values = append(d.values, d.entries.Entry(len(d.values)))
	*slot = uint16(d.Len())
	if 4*d.Len() > len(d.slots) {
		d.slots = append(d.slots[:0], make([]uint16, 4*len(d.slots))...)
		mask := uint64(len(d.slots) - 1)
		for code, value := range d.values {
			i := xxh3.Hash(value)
			for d.slots[i&mask] > 0 {
				i++
			}
			d.slots[i&mask] = uint16(code + 1)
		}
	}
	return d.Len() - 1
}
