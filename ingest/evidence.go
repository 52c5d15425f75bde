package ingest

import (
	"bytes"
	"regexp"

	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/schema"
)

var (
	moneyName = regexp.MustCompile(`(^|_)(amount|balance|cost|discount|fee|price|revenue|tax|total|usd|eur|gbp)$|^(amount|price|revenue)_`)
	codeName  = regexp.MustCompile(`(^|_)(zip|zipcode|postcode|postal|phone|mobile|msisdn|sku|ean|upc|isbn|iban)(_|$)`)
	dateLike  = regexp.MustCompile(`^\d{1,4}[-/.]\d\d?[-/.]\d{2,4}\b`)

	wholeType   = schema.Type{Kind: schema.BigInt}
	decimalType = schema.Type{Kind: schema.Decimal, Precision: schema.MaxPrecision, Scale: 18}
)

// evidence counts the sampled values of a column that each type would take.
type evidence struct {
	name                       string
	whole, decimal, date, time *column

	values, booleans, wholes, decimals, dates, times, epochs int
	// unclear is a value that looks like a date, but not in a spelling that needs no format.
	unclear string
}

func newEvidence(name string, table *schema.Table, in config.Input) *evidence {
	as := func(t schema.Type) *column { return newColumn(schema.Column{Name: name, Type: t}, table, in) }
	return &evidence{
		name: name, whole: as(wholeType), decimal: as(decimalType),
		date: as(schema.Type{Kind: schema.Date}), time: as(schema.Type{Kind: schema.Timestamp}),
	}
}

func (e *evidence) weigh(text []byte) {
	if text = trim(text); e.whole.isNull(text) {
		return
	}
	const hopeless = 100
	if e.values++; e.values > hopeless && e.booleans+e.decimals+e.times+e.epochs == 0 {
		return
	}
	formatted, unsigned := e.time.format.Text != "", bytes.TrimPrefix(text, []byte("-"))
	digitsOnly := countDigits(unsigned) == len(unsigned)
	switch {
	case bytes.EqualFold(text, []byte("true")) || bytes.EqualFold(text, []byte("false")):
		e.booleans++
	case !formatted && e.decimal.accepts(text):
		if isCode(unsigned) || digitsOnly && !e.whole.accepts(text) {
			return
		}
		if e.decimals++; digitsOnly {
			e.wholes++
		}
		if countDigits(text) >= 9 && e.time.accepts(text) {
			e.epochs++
		}
	case (formatted || !digitsOnly) && e.time.accepts(text):
		if e.times++; !bytes.Contains(text, []byte(":")) && e.time.format.Unit == 0 && e.date.accepts(text) {
			e.dates++
		}
	case dateLike.Match(text):
		e.unclear = excerpt(text)
	}
}

// isCode reports whether a number has leading zeros, a plus, spaces or a bare exponent, as
// postcodes, phone numbers and hashes do.
func isCode(text []byte) bool {
	digits := countDigits(text)
	return digits > 1 && text[0] == '0' || text[0] == '+' || bytes.ContainsRune(text, ' ') ||
		digits+1 < len(text) && text[digits]|0x20 == 'e' && countDigits(text[digits+1:]) > 0
}

// verdict returns the type that takes every value. A column that orders or places rows must not
// fall back on text for a few bad values, so there most are enough.
func (e *evidence) verdict(mostAreEnough, needsTime bool) schema.Type {
	takes := func(n int) bool { return n > 0 && n == e.values || mostAreEnough && 2*n > e.values }
	switch {
	case takes(e.dates) && e.dates == e.times:
		return e.date.Type
	case takes(e.times), mostAreEnough && e.times > 0 && takes(e.times+e.epochs), needsTime && takes(e.epochs):
		return e.time.Type
	case takes(e.wholes) && codeName.MatchString(e.name) && !moneyName.MatchString(e.name): // the next may start with 0
	case takes(e.wholes) && e.wholes == e.decimals && !moneyName.MatchString(e.name):
		return wholeType
	case takes(e.decimals):
		return decimalType
	case takes(e.booleans):
		return schema.Type{Kind: schema.Boolean}
	}
	return schema.Type{}
}
