package ingest

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
	"strings"
	"time"

	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/schema"
)

const hiveNull = `\N`

var (
	le = binary.LittleEndian

	emptyKey   = &flaw{"empty key", "a row needs a key, or it could not be told from others"}
	notBoolean = &flaw{"not a boolean", "write true or false, t or f, yes or no, y or n, on or off, 1 or 0"}
)

// A column turns fields into the values of one of the table's columns.
type column struct {
	schema.Column
	vector *schema.Vector
	// index is its place among a builder's.
	index int
	key   bool
	// inFolder is what the folders of the drop in hand say of it, if anything.
	inFolder *schema.FolderValue
	// declared is its type in the last drop that had types, and isDeclared says that there was one.
	declared   schema.Type
	isDeclared bool
	marks      *decimalMarks
	// skipped means that its vector stays empty.
	skipped bool
	nulls   []string
	// usualNulls means that an empty field of CSV, and \N, are NULL although it holds text.
	usualNulls bool
	zone       *time.Location
	format     config.TimeFormat
	mark       config.Char
	round      bool
	width      int
	limit      uint128  // a decimal's unscaled value is less than this
	room       [64]byte // for the value in hand
	// verbatim tells by a field's first byte that it is a string's value as it stands.
	verbatim [256]bool
	seen     seenFields
	day      knownDay
	lastTime []byte // the field whose value is in room
}

func newColumn(definition schema.Column, table *schema.Table, in config.Input) *column {
	c := &column{
		Column: definition, key: slices.Contains(table.Key, definition.Name), nulls: in.Nulls,
		zone: table.Layout().Zone, mark: in.DecimalMark, marks: new(decimalMarks), round: in.Round,
		width: definition.Type.Width(), limit: powerOfTen(definition.Type.Precision),
	}
	c.usualNulls = c.nulls == nil && c.Type.Kind == schema.String && cmp.Or(in.Dialect, "rfc4180") == "rfc4180"
	for first := byte('!'); first <= '~' && c.Type.Kind == schema.String; first++ {
		c.verbatim[first] = first != hiveNull[0] && !slices.ContainsFunc(c.nulls, func(marker string) bool { return marker != "" && marker[0] == first })
	}
	for name, format := range in.Formats {
		if schema.ColumnName(name) == c.Name {
			c.format = format
		}
	}
	return c
}

func (c *column) isTime() bool { return c.Type.Kind == schema.Timestamp || c.Type.Kind == schema.Date }

func (c *column) isNumber() bool {
	return c.Type.Kind != schema.String && c.Type.Kind != schema.Boolean && !c.isTime()
}

// append adds the value of a field of CSV to the vector, and counts it if it was rounded.
func (c *column) append(field []byte, rounded *int) *flaw {
	if c.usualNulls && (len(field) == 0 || string(field) == hiveNull) {
		return c.appendNull()
	}
	return c.appendText(field, rounded)
}

func (c *column) appendNull() *flaw {
	if c.key {
		return emptyKey
	}
	c.vector.AppendNull()
	return nil
}

// appendText is append for a format that has a NULL of its own.
func (c *column) appendText(field []byte, rounded *int) *flaw {
	if len(field) > 0 && c.verbatim[field[0]] {
		c.vector.AppendQuickly(field)
		return nil
	}
	if c.Type.Kind != schema.String {
		field = trim(field)
	}
	switch {
	case c.isNull(field) || c.key && len(trim(field)) == 0:
		return c.appendNull()
	case c.Type.Kind == schema.String:
		c.vector.Append(field)
		return nil
	}
	return c.appendParsed(c.parse(field, rounded))
}

// appendNumber is appendText for a number that a program has written, to which input.decimal_mark does not apply.
func (c *column) appendNumber(text []byte, rounded *int) *flaw {
	if c.mark != "," || !c.isNumber() || c.isNull(text) {
		return c.appendText(text, rounded)
	}
	return c.appendParsed(c.parsePlainNumber(text, rounded))
}

func (c *column) appendParsed(value []byte, why *flaw) *flaw {
	if why == nil {
		c.vector.AppendQuickly(value)
	}
	return why
}

// accepts reports whether a field is a value of the column's type, or NULL.
func (c *column) accepts(field []byte) bool {
	if field = trim(field); c.Type.Kind == schema.String || c.isNull(field) {
		return true
	}
	_, why := c.parse(field, new(int))
	return why == nil
}

func (c *column) isNull(field []byte) bool {
	for _, marker := range c.nulls {
		if string(field) == marker {
			return true
		}
	}
	return c.Type.Kind != schema.String && len(field) <= len("null") &&
		(len(field) == 0 || string(field) == hiveNull || bytes.EqualFold(field, []byte("null")))
}

// parse returns the value of a trimmed field. It is valid until the next call.
func (c *column) parse(text []byte, rounded *int) ([]byte, *flaw) {
	switch c.Type.Kind {
	case schema.Timestamp, schema.Date:
		return c.parseTime(text)
	case schema.Boolean:
		return c.parseBoolean(text)
	case schema.Int, schema.BigInt:
		if n, ok := parseDigits(text, 2*c.width+1); ok {
			return le.AppendUint64(c.room[:0], n)[:c.width], nil
		}
	}
	return c.parseNumber(text, rounded)
}

func (c *column) parseBoolean(text []byte) ([]byte, *flaw) {
	for i, word := range [...]string{"false", "true", "0", "1", "f", "t", "no", "yes", "n", "y", "off", "on"} {
		if len(word) == len(text) && strings.EqualFold(word, string(text)) {
			return append(c.room[:0], byte(i%2)), nil
		}
	}
	return nil, notBoolean
}

// blame adds the column and the field to a flaw, if there is one.
func (c *column) blame(why *flaw, field []byte) *flaw {
	if why == nil {
		return nil
	}
	return &flaw{c.Name + ": " + why.cause, excerpt(field) + " as " + c.Type.String() + "; " + why.advice}
}

// trim is bytes.TrimSpace, with a shortcut that is inlined.
func trim(text []byte) []byte {
	if n := len(text); n == 0 || int8(text[0]) > ' ' && int8(text[n-1]) > ' ' {
		return text
	}
	return bytes.TrimSpace(text)
}
