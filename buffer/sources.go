package buffer

import (
	"slices"

	"github.com/baler/baler/internal/schema"
)

// A Source stands for the content of a drop that gave rows or rejects. The ledger forgets a drop
// that has gone; the sources of a landing hour stay, so that a rebuild can tell what it would lack.
type Source string

// sourceDigits tell apart the drops of a range, and cost a fraction of the whole hash.
const sourceDigits = 12

func sourceOf(content string) Source { return Source(content[:min(len(content), sourceDigits)]) }

// Source returns what stands for the drop's content.
func (r *Record) Source() Source { return sourceOf(r.Content) }

// Sources are by the first hour of the folder in which they were first read. Undated drops have none.
type Sources map[schema.Hour][]Source

// Sources returns those of the landing hours in a range.
func (b *Buffer) Sources(within schema.Range) (found Sources, err error) {
	err = b.view(func(t *txn) { found = t.sources(within) })
	return found, err
}

func (t *txn) sources(within schema.Range) Sources {
	found := Sources{}
	c := t.bucket(sourceBucket).Cursor()
	for key, value := c.Seek(hourKey(within.From)); key != nil && keyHour(key) <= within.To; key, value = c.Next() {
		var sources []Source
		if t.decode(sourceBucket, key, value, &sources) {
			found[keyHour(key)] = sources
		}
	}
	return found
}

// noteSources records drops that were read. One that has only grown takes the place of what it was.
func (t *txn) noteSources(taken []*Receipt) {
	changed := Sources{}
	for _, r := range taken {
		hour := r.Record.Landed
		if hour == schema.Always.From || r.Record.Rejected || r.Rows() == 0 && r.Rejects == 0 && r.Grew == "" {
			continue
		}
		sources, loaded := changed[hour]
		if !loaded {
			t.get(sourceBucket, hourKey(hour), &sources)
		}
		if r.Grew != "" {
			sources = slices.DeleteFunc(sources, func(s Source) bool { return s == r.Grew })
		}
		changed[hour] = append(sources, r.Record.Source())
	}
	for hour, sources := range changed {
		slices.Sort(sources)
		t.put(sourceBucket, hourKey(hour), slices.Compact(sources))
	}
}

// PruneSources forgets the sources of the hours whose drops were cleaned up, once it has forgotten
// their content too. From then on only the table's record of the clean-up tells of them.
func (b *Buffer) PruneSources(cleaned func(schema.Hour) bool) error {
	return b.update(func(t *txn) {
		var spent [][]byte
		for key, sources := range records[[]Source](t, sourceBucket, nil) {
			if cleaned(keyHour(key)) && !slices.ContainsFunc(*sources, t.remembers) {
				spent = append(spent, key)
			}
		}
		for _, key := range spent {
			t.delete(sourceBucket, key)
		}
	})
}

// remembers reports whether content of this source has been read.
func (t *txn) remembers(source Source) bool {
	key, _ := t.bucket(contentBucket).Cursor().Seek([]byte(source))
	return sourceOf(string(key)) == source
}
