package propose

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/baler/baler/internal/schema"
)

var (
	commaNumber = regexp.MustCompile(`^\s*[-+]?(\d+|\d{1,3}(\.\d{3})+)(,\d+)?\s*$`)
	// clearComma cannot be a separator of thousands.
	clearComma = regexp.MustCompile(`,(\d\d?|\d{4,})\s*$`)
	unclearDay = regexp.MustCompile(`^\s*\d\d?[-/.]\d\d?[-/.]\d{2,4}\b`)
)

// chooseDialect changes a default only where the sample leaves no doubt, and returns a sample read so.
func (p *proposer) chooseDialect(ctx context.Context) (*sample, error) {
	s, err := p.sample(ctx, nil)
	if !p.given("input.dialect") && (err != nil && strings.Contains(err.Error(), "opencsv") || err == nil && s.backslashes) {
		before := p.Settings
		p.set("input.dialect", "opencsv", "backslashes escape quotes")
		if other, otherErr := p.sample(ctx, nil); otherErr == nil && (err != nil || other.rejects < s.rejects) {
			s, err = other, nil
		} else {
			p.Settings = before
		}
	}
	if err != nil {
		return nil, err
	}
	p.set("input.dialect", "rfc4180", "or opencsv, if backslashes escape quotes")
	for i, c := range s.table.Columns {
		if values := s.values(i, 1000); c.Type.Kind == schema.String && allMatch(values, commaNumber) && slices.ContainsFunc(values, clearComma.Match) {
			p.set("input.decimal_mark", ",", "as in "+c.Name)
			return p.sample(ctx, nil)
		}
	}
	return s, nil
}

// noteText points out the dates that are kept as text, since their pattern is never guessed.
func (p *proposer) noteText(s *sample) {
	for i, c := range s.table.Columns {
		if values := s.values(i, 100); c.Type.Kind == schema.String && allMatch(values, unclearDay) {
			p.note("%s holds dates such as %.30q, and stays a string unless you give its pattern, in letters such as dd.MM.yyyy HH:mm or M/d/yy: --set 'input.formats.%s=PATTERN'", c.Name, values[0], c.Name)
		}
	}
}

func allMatch(values [][]byte, pattern *regexp.Regexp) bool {
	return len(values) > 0 && !slices.ContainsFunc(values, func(v []byte) bool { return !pattern.Match(v) })
}
