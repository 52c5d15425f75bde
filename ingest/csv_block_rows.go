package ingest

import (
	"bytes"

	"github.com/baler/baler/internal/bytemask"
	"github.com/baler/baler/internal/schema"
)

// A blockReader is the fast path of a csvDecoder. It takes a block of plain lines a column at a time, and stops before any
// line that takeRecord might not simply keep. So the rows are those that takeRecord would give.
type blockReader struct {
	*csvDecoder
	block *block
	hours []schema.Hour
	spans []schema.Span
	// earlier has the rows that appendRepeats copies.
	earlier []uint16
	// pause is how many more records are left to takeRecord, and lastPause is what it started from.
	pause, lastPause int
}

const (
	// fewRows do not repay the search of a block. A drop that keeps giving so few is left to takeRecord for up to longestPause records.
	fewRows      = 8
	longestPause = 1024
)

// takeBlocks takes what it can of the text that is at hand.
func (r *blockReader) takeBlocks() error {
	if r.pause > 0 {
		r.pause--
		return nil
	}
	for r.mayTakeBlock() {
		rest := r.text.rest()
		taken, err := r.takeBlock(rest)
		switch {
		case err != nil:
			return err
		case taken >= fewRows:
			r.lastPause = 0
		case len(rest) >= blockSize || taken == 0:
			r.lastPause = min(2*r.lastPause+1, longestPause)
			r.pause = r.lastPause / 2
			return nil
		}
	}
	return nil
}

// mayTakeBlock reports whether the drop's shape is settled, and needs nothing that only takeRecord does.
func (r *blockReader) mayTakeBlock() bool {
	usualLines := r.text.newline == '\n' && !r.opencsv && !r.escapesAll && !r.padded && len(r.commentMark) == 0 && !r.isLog
	settled := r.noted && r.problem == nil && r.drift(r.newInFolders) == nil && len(r.targets) > 1 && r.text.number > r.underHeader && !r.marks.weighsCommas()
	return usualLines && settled && r.text.number >= r.from.Line && r.given >= r.from.Rows && len(r.text.rest()) >= bytemask.Width
}

func (r *blockReader) takeBlock(text []byte) (taken int, err error) {
	if r.block == nil {
		r.block = new(block)
	}
	b := r.block
	b.delimiter, b.quote, b.width = r.delimiter, byte(r.quote), len(r.targets) // noChar becomes bytemask.None
	b.find(text, byte(r.escape))
	b.rows = min(b.rows, batchRows-r.rows.Rows)
	// What a row has shown of the decimal mark counts only if it is kept. So after a doubt the rows before it are read anew.
	rounded := 0
	for marks := r.marks; b.rows > 0; r.marks = marks {
		rounded = 0
		sound := r.appendColumns(&rounded)
		if sound == b.rows {
			sound = r.checkRows()
		}
		if sound == b.rows {
			break
		}
		r.discard()
		b.rows = sound
	}
	if b.rows == 0 {
		return 0, nil
	}
	r.result.Rounded += rounded
	return b.rows, r.keepRows()
}

// appendColumns returns the number of rows that come before the first flaw that it meets.
func (r *blockReader) appendColumns(rounded *int) (sound int) {
	for i, c := range r.targets {
		if c != nil {
			if sound := r.appendColumn(c, i, rounded); sound < r.block.rows {
				return sound
			}
		}
	}
	for _, c := range r.absent {
		for row := range r.block.rows {
			if r.appendAbsent(c, rounded) != nil {
				return row
			}
		}
	}
	if r.marks.weighsCommas() {
		return 0
	}
	return r.block.rows
}

// appendColumn leaves to appendField each value that is not spelled in the commonest way of its type.
func (r *blockReader) appendColumn(c *column, field int, rounded *int) (sound int) {
	b := r.block
	c.mayStartRepeats(b)
	for row := 0; ; row++ {
		switch {
		case c.vector.Packing():
			row = r.appendRepeats(c, field, row)
		case c.Type.Kind == schema.String:
			row = r.appendTexts(c, field, row)
		default:
			row = c.appendCommon(b, field, row)
		}
		if row == b.rows {
			return row
		}
		value, quoted := b.value(row*b.width + field)
		if len(value) == 0 && !quoted && r.exact {
			value = nil
		}
		if r.appendField(c, value, rounded) != nil {
			return row
		}
	}
}

// appendTexts appends the fields that are their own values, from one row on. It returns the first row whose field is not.
func (r *blockReader) appendTexts(c *column, field, row int) int {
	b, spans := r.block, r.spans[:0]
	for at := row*b.width + field; row < b.rows && !b.doubled[at]; row, at = row+1, at+b.width {
		start, end := b.bounds(at)
		quotes := one(b.text[start] == b.quote)
		if start, end = start+quotes, end-quotes; start == end || !c.verbatim[b.text[start]] || c.key && isAbridged(b.text[start:end]) {
			break
		}
		spans = append(spans, schema.Span{Start: uint16(start), End: uint16(end)})
	}
	if r.spans = spans; len(spans) > 0 {
		c.vector.AppendSpans(b.text, spans)
	}
	return row
}

// checkRows places the rows, and returns the number that come before the first which takeRecord might not keep.
func (r *blockReader) checkRows() (sound int) {
	b, first := r.block, r.rows.Rows
	needsFields := !r.typed || len(r.key) == 0 || len(r.unnamed) > 0
	r.hours = r.hours[:0]
	for row := range b.rows {
		line := b.line(row)
		if line[0] == byteOrderMark[0] && bytes.HasPrefix(line, []byte(byteOrderMark)) || line[len(line)-1] == '\\' {
			return row
		}
		if needsFields || r.orderBy != nil && r.orderBy.vector.Null(first+row) {
			if r.load(row); r.mayNotBeRow() || r.checkTotal(first+row) != nil || r.checkUnnamed() != nil {
				return row
			}
		}
		hour, why := r.hourOf(first + row)
		if why != nil {
			return row
		}
		r.hours = append(r.hours, hour)
	}
	return b.rows
}

// load makes a row the record in hand.
func (r *blockReader) load(row int) {
	r.raw, r.flaw, r.comment = r.block.line(row), nil, false
	r.splitQuickly()
}

func (r *blockReader) keepRows() error {
	b := r.block
	for i, hour := range r.hours {
		kept := row{line: r.text.number + i, hour: hour, size: b.end(i) - b.end(i-1)}
		if r.rowColumn != nil {
			r.load(i)
			kept.text = r.lastingText()
		}
		if err := r.touch(hour); err != nil {
			return err
		}
		r.add(kept)
	}
	r.load(b.rows - 1)
	r.countRecord()
	r.mostFields = max(r.mostFields, b.width)
	r.text.consume(&record{end: b.end(b.rows - 1), lines: b.rows})
	return r.giveBatchIfFull()
}
