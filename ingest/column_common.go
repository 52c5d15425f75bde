package ingest

import (
	"time"

	"github.com/baler/baler/internal/schema"
)

// appendCommon is the fast path of append, for a column that does not hold text. From one row of a block on, it appends
// the empty fields, the short whole numbers and the plain times in UTC. It returns the first row whose field is none of those.
func (c *column) appendCommon(b *block, field, row int) int {
	isInteger := len(c.nulls) == 0 && (c.Type.Kind == schema.Int || c.Type.Kind == schema.BigInt)
	isTime := len(c.nulls) == 0 && c.Type.Kind == schema.Timestamp && c.zone == time.UTC && c.format.Layout == ""
	values, valid := c.vector.Room(b.rows - row)
	n := 0
	for at := row*b.width + field; n < len(valid); n, at = n+1, at+b.width {
		start, end := b.bounds(at)
		value, common := values[n*c.width:], false
		switch valid[n] = 1; {
		case start == end:
			valid[n], common = 0, !c.key
			le.PutUint64(value, 0)
			le.PutUint64(value[8:], 0)
		case isInteger:
			var number uint64
			if end-start <= 8 && start+8 <= len(b.text) {
				number, common = parseDigitsInWord(le.Uint64(b.text[start:start+8:start+8]), end-start)
			} else {
				number, common = parseDigits(b.text[start:end], 2*c.width+1)
			}
			le.PutUint64(value, number)
		case isTime:
			common = c.putCommonTime(value, b.text[start:end])
		}
		if !common {
			break
		}
	}
	c.vector.Extend(n)
	return row + n
}

// parseDigitsInWord is parseDigits for the first 1 to 8 bytes of a word, with no branch on their number.
func parseDigitsInWord(word uint64, length int) (n uint64, ok bool) {
	const eachByte = 0x0101010101010101
	n = (word ^ '0'*eachByte) << (uint(64-8*length) % 64) // digits become 0 to 9, after zeros, and the later bytes fall out
	ok = (n|(n+(0x7f-9)*eachByte))&(0x80*eachByte) == 0   // only a byte over 9 gets its top bit set
	// Neighbours merge into numbers of two digits, then of four, and then of eight.
	n = (10*n + n>>8) & 0x00ff00ff00ff00ff
	n = (100*n + n>>16) & 0x0000ffff0000ffff
	return (10000*n + n>>32) & 0xffffffff, ok
}

// A knownDay is the date that a column has last parsed.
type knownDay struct {
	text  [len(time.DateOnly)]byte
	start int64
}

// putCommonTime reads a time such as 2026-03-01 07:30:00.250, with a T or a Z if it has those.
func (c *column) putCommonTime(value, text []byte) bool {
	if len(text) < len(time.DateTime) || text[10] != ' ' && text[10] != 'T' || text[13] != ':' || text[16] != ':' {
		return false
	}
	if date := [len(time.DateOnly)]byte(text); date != c.day.text || date[4] != '-' {
		midnight, ok := parseISO(text[:len(date)], time.UTC)
		if !ok || midnight.Unix() < firstSecond {
			return false
		}
		c.day = knownDay{date, midnight.Unix()}
	}
	hour, minute, second, nanos, rest := twoDigits(text[11:]), twoDigits(text[14:]), twoDigits(text[17:]), 0, text[19:]
	if len(rest) > 1 && rest[0] == '.' && rest[1]-'0' <= 9 {
		nanos, rest = parseFraction(rest[1:])
	}
	c.Type.AppendTime(value[:0], c.day.start+int64(3600*hour+60*minute+second), int64(nanos))
	return hour < 24 && minute < 60 && second < 60 && (len(rest) == 0 || string(rest) == "Z")
}
