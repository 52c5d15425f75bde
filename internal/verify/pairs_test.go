package verify

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/baler/baler/internal/schema"
)

func TestOnlyALoneRowAndCopyThatAgreeAreKeptFromTheJudge(t *testing.T) {
	const table, drop, voidTable, voidDrop, buffered = 0, 1, 2, 3, 4
	origins := []*origin{{side: inTable}, {side: inDrop}, {side: inTable, void: true}, {side: inDrop, void: true}, {side: inBuffer}}
	key, sameTag := schema.Key{Hi: 1<<64 - 1, Lo: 1}, schema.Key{Hi: 1<<64 - 1, Lo: 2}
	of := func(key schema.Key, origin int, digest uint64, hour schema.Hour, carried ...byte) []byte {
		r := append(appendHeader(nil, key, digest, origin, 0, hour), carried...)
		le.PutUint32(r[sizeAt:], uint32(len(r)))
		return r
	}
	row, copied := of(key, table, 7, 5), of(key, drop, 7, 5)
	// This event agrees. It takes the hash table's last slot, so the search for the other keys must wrap around.
	neighbour := schema.Key{Hi: 1<<64 - 1<<40}
	for name, records := range map[string][][]byte{
		"no copy":                {row},
		"two rows":               {row, row},
		"two copies and no row":  {copied, copied},
		"a doubled row":          {row, row, copied},
		"a retry":                {row, copied, copied},
		"two pairs":              {row, copied, row, copied},
		"another key":            {row, of(sameTag, drop, 7, 5)},
		"another digest":         {row, of(key, drop, 8, 5)},
		"another hour":           {row, of(key, drop, 7, 6)},
		"another carried value":  {of(key, table, 7, 5, 2, 1), of(key, drop, 7, 5, 2, 2)},
		"outside the range":      {of(key, table, 7, 11), of(key, drop, 7, 11)},
		"a row that is void":     {of(key, voidTable, 7, 5), copied},
		"a copy that is void":    {row, of(key, voidDrop, 7, 5)},
		"a row that is buffered": {row, of(key, buffered, 7, 5)},
		"a buffered retry":       {of(key, buffered, 0, 0), row, copied},
	} {
		p := pairing{run: &run{Options: Options{Range: schema.Range{From: 0, To: 10}}, origins: origins}}
		agreed, others := p.split(nil, slices.Concat(of(neighbour, table, 9, 3), slices.Concat(records...), of(neighbour, drop, 9, 3)))
		assert.Equal(t, of(neighbour, table, 9, 3), agreed, name)
		assert.Equal(t, slices.Concat(records...), others, name)
	}
}
