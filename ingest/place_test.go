package ingest

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/schema"
)

func TestPartitions(t *testing.T) {
	const content = "a,2026-03-01T22:30:00Z\nb,2026-03-01T23:30:00Z\nc,\n"
	r := newReading(t, "id string, at timestamp")
	r.table.OrderBy, r.table.Timezone = "at", "Europe/Berlin"
	within := func(period string) {
		var err error
		r.drop.Period, err = schema.ParseRange(period, period)
		require.NoError(t, err)
	}

	within("2026-02-01T07")
	assert.Equal(t, []string{"2026-02-01T07", "2026-02-01T07", "2026-02-01T07"}, r.read(content).partitions)
	within("2026-03-01")
	assert.Equal(t, []string{"2026-03-01T23", "2026-03-01T00", "2026-03-01T00"}, r.read(content).partitions)

	r.drop.Dated = false
	assert.Equal(t, []string{"2026-03-01T23", "2026-03-02T00"}, r.read(content).partitions)
	assert.Equal(t, "at: no value", r.rejects[0].Cause)
	r.read("a,9999-12-31T23:30:00Z\n").gives(nil, "1 at: year out of range")
	r.table.OrderBy = ""
	r.refuses(content, "no partition")

	r.drop.Dated, r.table.PartitionFrom = true, "at"
	assert.Equal(t, []string{"2026-03-01T23", "2026-03-02T00"}, r.read(content).partitions)
	r.refuses("id,dt\na,b\n", "no partition column")
	assert.Len(t, r.read(numbered("a,%d-01-01\n", 2001, 3000)).rows, maxPartitions)
	r.refuses(numbered("a,%d-01-01\n", 2000, 3000), "too many partitions")
}

func TestDailyTableGetsTheHour(t *testing.T) {
	r := newReading(t, "id string, hour string, day date")
	r.table.Daily, r.table.Timezone, r.drop.Period = true, "America/New_York", schema.Range{From: 31, To: 31}
	for _, content := range []string{"a,2026-03-01\n", "id,hour,day\na,23,2026-03-01\n"} {
		r.read(content).gives([]string{"a|07|2026-03-01"})
		assert.Equal(t, []string{"1970-01-02T00"}, r.partitions)
		assert.Empty(t, r.Missing)
	}
	r.table.PartitionFrom = "day"
	r.read("a,2026-03-01\n").gives([]string{"a|00|2026-03-01"})
	assert.Equal(t, []string{"2026-03-01T00"}, r.partitions)
}
