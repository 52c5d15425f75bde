package ingest

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"unicode/utf8"
)

var (
	invalidText = &flaw{"invalid UTF-8", "set input.encoding to the drop's character set, such as windows-1252"}
	totalRow    = &flaw{"a row of totals", "it is not an event"}
	totalLabel  = regexp.MustCompile(`(?i)^\s*(grand |sub)?totals?:?\s*$`)
)

// takeRecord makes the record a row, a reject, the new header, or nothing if it is blank.
func (r *Reader) takeRecord() error {
	r.noteEnd()
	wrong := r.flaw != nil || !r.fits(len(r.fields)) || len(r.raw) > maxRowSize
	if r.lines > 1 && wrong && (r.flaw != nil || len(r.fields) != r.commonWidth) && !r.isHeader() {
		r.keepFirstLine(&r.text)
	}
	if len(r.raw) > maxRowSize {
		return refuse("row too long", "line %d is over the limit of 16 MB", r.text.number)
	}
	if r.problem != nil || wrong || r.mayNotBeRow() {
		if r.skipOther() {
			return nil
		}
		if r.problem != nil {
			return r.problem
		}
	}
	rounded, why := r.appendFields()
	hour, why := r.place(why)
	if why != nil {
		if r.rows.Truncate(r.rows.Rows); r.skipOther() {
			return nil
		}
		r.countRecord()
		return r.reject(why)
	}
	if err := r.checkUnnamed(); err != nil {
		return err
	}
	if err := r.touch(hour); err != nil {
		return err
	}
	if r.hourColumn != nil {
		clock := byte(hour - hour.Day())
		r.hourColumn.Append([]byte{'0' + clock/10, '0' + clock%10})
	}
	r.countRecord()
	r.mostFields = max(r.mostFields, len(r.fields))
	return r.keepRow(r.layout.Partition(hour), rounded)
}

// mayNotBeRow spots the headers and blank rows that no typed column would give away.
func (r *Reader) mayNotBeRow() bool {
	return !r.typed && (blank(r.fields[0]) || r.isName(r.fields[0]) || r.isName(r.fields[len(r.fields)-1]))
}

// skipOther reports whether the record is blank or a header, which it puts in force.
func (r *Reader) skipOther() bool {
	if r.isHeader() {
		r.useHeader()
		return true
	}
	return r.flaw == nil && r.filled() == 0
}

func (r *Reader) countRecord() {
	if r.flaw != nil {
		return
	}
	if r.records++; r.records == 1 {
		r.commonWidth = len(r.fields)
	} else if r.commonWidth != len(r.fields) {
		r.commonWidth = 0
	}
}

// appendFields adds a value to the vector of each column but the hour, unless it finds a flaw.
func (r *Reader) appendFields() (rounded int, why *flaw) {
	switch {
	case !utf8.Valid(r.raw):
		return 0, invalidText
	case r.flaw != nil:
		return 0, r.withDialect(r.flaw)
	case !r.fits(len(r.fields)):
		return 0, r.withDialect(r.wrongWidth())
	}
	for _, i := range r.escapedNulls {
		if c := r.targets[i]; c != nil && c.isNull([]byte(hiveNull)) {
			r.fields[i] = []byte(hiveNull)
		}
	}
	targets := r.targets[:len(r.fields)]
	for i, field := range r.fields {
		if c := targets[i]; c == nil {
			continue
		} else if len(field) > 0 && c.verbatim[field[0]] {
			c.vector.AppendQuickly(field)
		} else if why := c.append(field, &rounded); why != nil {
			return 0, c.blame(why, field)
		}
	}
	for _, c := range r.targets[len(r.fields):] {
		if c != nil && c.key {
			return 0, c.blame(emptyKey, nil)
		} else if c != nil {
			c.vector.AppendNull()
		}
	}
	for _, c := range r.absent {
		c.vector.AppendNull()
	}
	if !r.noted {
		r.noteAbsent()
	}
	return rounded, r.checkTotal()
}

// checkTotal catches the last line of a spreadsheet, which would count every amount twice.
func (r *Reader) checkTotal() *flaw {
	if r.orderBy != nil && r.orderBy.vector.Null(r.rows.Rows) && totalLabel.Match(r.keyAsRow()) {
		return totalRow
	}
	return nil
}

func (r *Reader) noteAbsent() {
	for _, c := range r.absent {
		r.lacked[c] = true
	}
	r.noted = true
}

func (r *Reader) wrongWidth() *flaw {
	advice := fmt.Sprintf("%d in place of %d", len(r.fields), len(r.targets))
	switch {
	case len(r.fields) > len(r.targets):
		return &flaw{tooManyFields.cause, advice + "; a value that holds the delimiter must be quoted"}
	case len(r.fields) == 1:
		advice += "; see input.delimiter"
	}
	return &flaw{"too few fields", advice}
}

// withDialect points to the other dialect where a row's quotes look like its.
func (r *Reader) withDialect(why *flaw) *flaw {
	if r.opencsv || r.escape != noChar || !bytes.Contains(r.raw, []byte{'\\', byte(r.quote)}) {
		return why
	}
	return &flaw{why.cause, `if backslashes escape quotes, set input.dialect: opencsv, or input.escape: \`}
}

// checkUnnamed returns the drift of values that stand under a blank in the header.
func (r *Reader) checkUnnamed() error {
	for _, i := range r.unnamed {
		if i < len(r.fields) && !blank(r.fields[i]) {
			return r.drift([]string{placeName(i)})
		}
	}
	return nil
}

func (r *Reader) reject(why *flaw) error {
	if r.text.number < r.from.Line {
		return nil
	}
	if r.result.Mark.Line != 0 {
		r.result.Mark.Rejects++
	}
	header := r.header
	if r.declared != nil {
		header = bytes.TrimSuffix(slices.Concat(r.declared, []byte("\n"), header), []byte("\n"))
	}
	if r.text.decoded && why != invalidText {
		header = append([]byte("\uFEFF"), header...) // so that a retry does not decode it twice
	}
	return r.sink.Reject(Reject{
		Line: r.text.number, Raw: r.raw, Header: header, Cause: why.cause, Reason: why.cause + ": " + why.advice,
	})
}
