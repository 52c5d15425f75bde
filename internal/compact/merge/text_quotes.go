package merge

import "bytes"

// quotes follows whether text is inside a quoted field, by both conventions: one doubles a quote
// that is part of a value, and the other, Spark's, puts a backslash before it.
type quotes struct{ doubled, escaped bool }

func (q *quotes) maybeOpen() bool  { return q.doubled || q.escaped }
func (q *quotes) surelyOpen() bool { return q.doubled && q.escaped }

func (q *quotes) scan(line []byte, delimiter byte) {
	if bytes.IndexByte(line, '"') >= 0 {
		q.doubled, q.escaped = endsOpen(line, q.doubled, delimiter, false), endsOpen(line, q.escaped, delimiter, true)
	}
}

// endsOpen takes a quote for an opening one only at the start of a field.
func endsOpen(line []byte, open bool, delimiter byte, backslash bool) bool {
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case !open:
			open = c == '"' && (i == 0 || line[i-1] == delimiter)
		case c == '\\' && backslash, c == '"' && i+1 < len(line) && line[i+1] == '"':
			i++
		case c == '"':
			open = false
		}
	}
	return open
}
