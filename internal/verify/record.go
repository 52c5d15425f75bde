package verify

import (
	"encoding/binary"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/spill"
)

var le = binary.LittleEndian

// A record is what the comparison needs of one copy or row: a header, and then the carried values,
// each after its length plus one, or a 0 for NULL.
type record []byte

const (
	digestAt   = 16
	originAt   = 24
	rowAt      = 28
	hourAt     = 32
	sizeAt     = 36
	headerSize = 40
)

func (r record) key() schema.Key   { return schema.Key{Hi: le.Uint64(r), Lo: le.Uint64(r[8:])} }
func (r record) digest() uint64    { return le.Uint64(r[digestAt:]) }
func (r record) origin() int       { return int(le.Uint32(r[originAt:])) }
func (r record) row() int          { return int(le.Uint32(r[rowAt:])) }
func (r record) hour() schema.Hour { return schema.Hour(le.Uint32(r[hourAt:])) }
func (r record) size() int         { return int(le.Uint32(r[sizeAt:])) }

// recordAt returns the record that starts at an offset of some that lie end to end.
func recordAt(records []byte, offset int) record {
	return records[offset:][:record(records[offset:]).size()]
}

func appendHeader(dst []byte, key schema.Key, digest uint64, origin, row int, hour schema.Hour) []byte {
	dst = slices.Grow(dst, headerSize)[:len(dst)+headerSize]
	header := (*[headerSize]byte)(dst[len(dst)-headerSize:])
	le.PutUint64(header[:], key.Hi)
	le.PutUint64(header[8:], key.Lo)
	le.PutUint64(header[digestAt:], digest)
	le.PutUint32(header[originAt:], uint32(origin))
	le.PutUint32(header[rowAt:], uint32(row))
	le.PutUint32(header[hourAt:], uint32(hour))
	le.PutUint32(header[sizeAt:], headerSize)
	return dst
}

// nextValue splits the first of some carried values off. It is nil for NULL.
func nextValue(values []byte) (value, rest []byte) {
	length, n := uint64(values[0]), 1
	if length >= 0x80 {
		length, n = binary.Uvarint(values)
	}
	if length == 0 {
		return nil, values[n:]
	}
	end := n + int(length) - 1
	return values[n:end], values[end:]
}

// carried are the columns whose values a record has: order_by first, then the decimals and timestamps.
type carried schema.Columns

func carriedOf(def *schema.Table) (c carried) {
	for _, column := range def.Columns {
		if column.Name == def.OrderBy {
			c = slices.Insert(c, 0, column)
		} else if column.Type.Kind == schema.Decimal || column.Type.Kind == schema.Timestamp {
			c = append(c, column)
		}
	}
	return c
}

// An encoder turns the batches of one drop or file into records.
type encoder struct {
	def     *schema.Table
	carried carried
	origin  int
	rows    int

	keys    []schema.Key
	digests []uint64
	hashes  []uint64
	order   []int32
	records []byte
}

// encode returns records end to end, in the order that suits the spill. They are valid until the next call.
func (e *encoder) encode(b *schema.Batch, partition func(row int) schema.Hour) []byte {
	e.keys, e.records = b.AppendKeys(e.keys[:0], e.def.KeyColumns()), e.records[:0]
	e.digest(b)
	vectors := make([]*schema.Vector, len(e.carried))
	for i, column := range e.carried {
		vectors[i] = b.Column(e.def.Columns.Index(column.Name))
	}
	clockAt := e.def.Columns.Index(schema.HourColumn)
	e.order = spill.Order(e.order, e.keys)
	for _, at := range e.order {
		row := int(at)
		key, start, hour := e.keys[row], len(e.records), partition(row)
		if e.def.Daily {
			clock, valid := clockOf(b.Column(clockAt), row)
			if hour += clock; !valid {
				e.digests[row]++ // like no copy
			}
		}
		e.records = appendHeader(e.records, key, scramble(e.digests[row]), e.origin, e.rows+row, hour)
		for _, v := range vectors {
			if v.Null(row) {
				e.records = append(e.records, 0)
			} else {
				value := v.Value(row)
				e.records = append(binary.AppendUvarint(e.records, uint64(len(value)+1)), value...)
			}
		}
		le.PutUint32(e.records[start+sizeAt:], uint32(len(e.records)-start))
	}
	e.rows += b.Rows
	return e.records
}

// digest adds up a hash of each value and its column's name. A NULL adds nothing, so a row keeps
// its digest when the table gains a column. The hour is the first copy's, and so no part of it.
// Neither is a column that another engine has added.
func (e *encoder) digest(b *schema.Batch) {
	e.digests = append(e.digests[:0], make([]uint64, b.Rows)...)
	for i, column := range e.def.Columns {
		if column.Name == schema.HourColumn || e.def.OfOthers(column.Name) {
			continue
		}
		name, v := xxh3.HashString(column.Name), b.Column(i)
		hashes := v.AppendHashes(e.hashes[:0])
		for entry, hash := range hashes {
			hashes[entry] = scramble(hash ^ name)
		}
		v.AddByEntry(e.digests, hashes)
		e.hashes = hashes
	}
}

// scramble keeps a sum of hashes from staying the same when two of its parts swap places.
func scramble(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

func clockOf(v *schema.Vector, row int) (clock schema.Hour, valid bool) {
	if v.Null(row) {
		return 0, false
	}
	text := v.Value(row)
	if len(text) != 2 || text[0]-'0' > 9 || text[1]-'0' > 9 || string(text) > "23" {
		return 0, false
	}
	return schema.Hour(text[0]-'0')*10 + schema.Hour(text[1]-'0'), true
}
