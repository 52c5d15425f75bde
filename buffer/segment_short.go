package buffer

import (
	"encoding/binary"
	"maps"
	"slices"

	"github.com/baler/baler/internal/schema"
)

// shortForm starts the record of an ordinary segment. Any other segment is stored as JSON. Each drop's segment is
// written twice and read three times, so with small drops JSON would take a quarter of a replay's time.
const shortForm = 1

// ordinary reports whether the short form has all that is set in the segment.
func (s *segment) ordinary() bool {
	return !s.Counted && !s.Retried && !s.Returned && !s.WereNew && !s.Outdated && !s.Origin.Cut &&
		s.Leaves == nil && s.Reread == nil && s.Restores == nil && s.Salvaged == ""
}

func (t *txn) putSegment(s *segment) {
	c := coder{data: append(make([]byte, 0, 256), shortForm)}
	s.code(&c)
	if s.ordinary() && !c.failed {
		t.putBytes(segmentBucket, s.key(), c.data)
	} else {
		t.put(segmentBucket, s.key(), s)
	}
}

func (s *segment) readShort(data []byte) (sound bool) {
	c := coder{data: data[1:], reads: true}
	s.code(&c)
	return !c.failed && len(c.data) == 0
}

// code lists the fields once, for writing and for reading.
func (s *segment) code(c *coder) {
	codeNumber(c, &s.Stage)
	codeNumber(c, &s.Home)
	codeNumber(c, &s.Seq)
	codeText(c, &s.Piece)
	codeText(c, &s.Spool)
	for _, e := range []*extent{&s.Keys, &s.Data} {
		codeNumber(c, &e.Offset)
		codeNumber(c, &e.Length)
		codeNumber(c, &e.CRC)
	}
	codeNumber(c, &s.Rows)
	codeText(c, &s.Content)
	codeText(c, &s.Origin.Source)
	codeText(c, &s.Origin.Path)
	codeNumber(c, &s.Origin.Size)
	codeNumber(c, &s.Origin.Line)
	codeNumber(c, &s.Origin.Rows)
	codeNumber(c, &s.Origin.Window)

	arrived, err := s.Arrived.MarshalBinary()
	codeText(c, &arrived)
	if c.reads {
		err = s.Arrived.UnmarshalBinary(arrived)
	}
	c.failed = c.failed || err != nil
	codePairs(c, (*[][2]int)(&s.Live))
	var landed [][2]int
	for _, hour := range slices.Sorted(maps.Keys(s.Landed)) {
		landed = append(landed, [2]int{int(hour), s.Landed[hour]})
	}
	codePairs(c, &landed)
	if c.reads && len(landed) > 0 {
		s.Landed = make(map[schema.Hour]int, len(landed))
		for _, pair := range landed {
			s.Landed[schema.Hour(pair[0])] = pair[1]
		}
	}
}

// A coder appends values to its data or, if it reads, takes them from there.
type coder struct {
	data          []byte
	reads, failed bool
}

func codeNumber[T ~byte | ~int | ~int32 | ~int64 | ~uint32 | ~uint64](c *coder, n *T) {
	if !c.reads {
		c.data = binary.AppendVarint(c.data, int64(*n))
	} else if value, size := binary.Varint(c.data); size > 0 {
		*n, c.data = T(value), c.data[size:]
	} else {
		c.failed = true
	}
}

// codeLength is codeNumber for a count of things that each take at least a byte.
func codeLength(c *coder, n int) int {
	codeNumber(c, &n)
	if c.reads && (n < 0 || n > len(c.data)) {
		n, c.failed = 0, true
	}
	return n
}

func codeText[T string | []byte](c *coder, value *T) {
	if n := codeLength(c, len(*value)); !c.reads {
		c.data = append(c.data, *value...)
	} else if n > 0 {
		*value, c.data = T(string(c.data[:n])), c.data[n:]
	}
}

func codePairs(c *coder, all *[][2]int) {
	if n := codeLength(c, len(*all)); c.reads && n > 0 {
		*all = make([][2]int, n)
	}
	for i := range *all {
		codeNumber(c, &(*all)[i][0])
		codeNumber(c, &(*all)[i][1])
	}
}
