package ingest

import (
	"bytes"
	"regexp"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/baler/baler/internal/schema"
)

var (
	nameLike   = regexp.MustCompile(`^[^\d\\]*$|^[\s"_]*\pL`)
	idLike     = regexp.MustCompile(`^\S*\d\S*$`)
	quotedText = regexp.MustCompile(`"[^"]*"`)
)

// findHeader decides what the drop's fields mean, and consumes its header and any titles above.
func (r *csvDecoder) findHeader() error {
	r.mapping = mapping{targets: r.positional}
	namesThenWidth := func() int { return r.knownNames()*schema.MaxColumns + len(r.fields) }
	for at := range r.firstRecords(namesThenWidth) {
		if r.in.Header == "false" || r.listedFields() != nil {
			break
		}
		if r.flaw == nil && r.isFirstHeader() {
			r.text.skip(at)
			r.split(&r.text, 0)
			r.noteEnd()
			r.useHeader()
			r.text.consume(&r.record)
			return r.checkLineEnds()
		}
		if !r.mayBeTitle() {
			break
		}
	}
	r.delimiters = r.delimiters[:1]
	r.usePositions()
	return r.checkText()
}

// checkLineEnds refuses a header that has run into a row, which would make columns of its values.
func (r *csvDecoder) checkLineEnds() error {
	if bytes.ContainsAny(quotedText.ReplaceAll(r.raw, nil), "\r\n") {
		return refuse("mixed line endings", "the header runs on, as %s; save the drop with one kind of line ending", excerpt(r.raw))
	}
	return nil
}

// mayBeTitle reports whether the record is too sparse to be a row, or a comment.
func (r *csvDecoder) mayBeTitle() bool {
	width := len(r.positional)
	sparse := 2*len(r.fields) <= width || r.filled() < min(3, width) || bytes.HasPrefix(r.raw, []byte("#"))
	return sparse && !r.startsLikeRow()
}

// startsLikeRow reports whether the record has an id in the key's place, and values that suit their columns.
func (r *csvDecoder) startsLikeRow() bool {
	return r.filled() > 1 && len(r.fields) <= len(r.positional) && idLike.Match(r.keyAsRow()) &&
		slices.EqualFunc(r.fields, r.positional[:len(r.fields)], suits)
}

// isFirstHeader is more lenient than isHeader, since a drop's start is where a header is expected.
// One that lacks the key must be caught too, or its rows would be read by position.
func (r *csvDecoder) isFirstHeader() bool {
	known := r.knownNames()
	if known == 0 {
		return false
	}
	named := r.namesKey() && (len(r.key) > 0 || r.in.Header == "true")
	switch {
	case named && (r.in.Header == "true" || slices.Contains(r.key, r.in.Renamed(nameOf(r.keyAsRow())))):
		return true
	case (known > 1 || len(r.key) == 0 && known == r.filled()) && r.mostlyNames(known) && !r.hasID():
		return true
	}
	if r.exact && r.delimiter != r.delimiters[0] { // its values may be full of other delimiters
		return false
	}
	return r.filled() > 1 && (named || !r.mayBeTitle()) && r.allNames() && !r.fitsPositions()
}

// isHeader reports whether a record among the rows is a header, as where files were joined.
func (r *csvDecoder) isHeader() bool {
	return r.in.Header != "false" && r.flaw == nil && !r.hasID() && r.mostlyNames(r.knownNames()) && r.namesKey()
}

// mostlyNames reports whether so many fields that name a column are most of the record.
func (r *csvDecoder) mostlyNames(known int) bool {
	return 2*known > min(r.filled(), len(r.positional))
}

// hasID reports whether the record is as wide as a row, and has an id in the key's place.
func (r *csvDecoder) hasID() bool {
	key := r.keyAsRow()
	return len(r.fields) == len(r.targets) && bytes.ContainsAny(key, "0123456789") && !r.isName(key)
}

// knownNames counts the record's fields that name a column.
func (r *csvDecoder) knownNames() (n int) {
	for _, field := range r.fields {
		if r.isName(field) {
			n++
		}
	}
	return n
}

func (r *csvDecoder) isName(field []byte) bool {
	const longest = 256
	var room [longest]byte
	return r.byName[string(field)] != nil || len(field) <= longest && r.names[string(fold(room[:0], field))]
}

// fold keeps a name's letters and digits, in lower case. It is a quick stand-in for schema.ColumnName.
func fold(dst, name []byte) []byte {
	for _, c := range string(name) {
		if unicode.IsLetter(c) || unicode.IsDigit(c) {
			dst = utf8.AppendRune(dst, unicode.ToLower(c))
		}
	}
	return dst
}

func (r *csvDecoder) namesKey() bool {
	return !slices.ContainsFunc(r.key, func(key string) bool {
		return !slices.ContainsFunc(r.fields, func(field []byte) bool { return r.in.Renamed(nameOf(field)) == key })
	})
}

// keyAsRow returns the field that would be the key, or its first part, if the record were a row.
func (r *csvDecoder) keyAsRow() []byte {
	at := slices.IndexFunc(r.targets, func(c *column) bool { return c != nil && c.key })
	if at < 0 || at >= len(r.fields) {
		return nil
	}
	return r.fields[at]
}

// fitsPositions reports whether the record's fields suit the table's columns in their order.
func (r *csvDecoder) fitsPositions() bool {
	return slices.EqualFunc(r.fields, r.positional, suits)
}

func suits(field []byte, c *column) bool { return c.accepts(field) }

// allNames reports whether every field could be the name of a column.
func (r *record) allNames() bool {
	return !slices.ContainsFunc(r.fields, func(field []byte) bool { return !nameLike.Match(field) })
}
