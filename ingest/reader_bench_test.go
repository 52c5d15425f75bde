package ingest

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const eventColumns = "event_id string, user_id bigint, event_type string, event_ts timestamp, ingestion_ts timestamp, " +
	"revenue decimal(18,2), country string, session_id string, page_url string, user_agent string, properties string"

type rowCounter int

func (c *rowCounter) Rows(rows Rows) error       { *c += rowCounter(rows.Rows); return nil }
func (c *rowCounter) Reject(reject Reject) error { return fmt.Errorf("rejected: %s", reject.Reason) }

// clickstream returns a function that reads a drop of some rows of about 230 bytes.
func clickstream(t testing.TB, rows int) (read func(), size int) {
	random := rand.New(rand.NewPCG(7, 8))
	pick := func(texts ...string) string { return texts[random.IntN(len(texts))] }
	content := []byte("event_id,user_id,event_type,event_ts,ingestion_ts,revenue,country,session_id,page_url,user_agent,properties\n")
	for range rows {
		content = fmt.Appendf(content, `%018x%018x,%d,%s,%s,2026-03-01 23:33:29.302,%s,%s,%016x,/%s/item/%d,%s,"{""ab"":""C"",""pos"":%d}"`+"\n",
			random.Uint64(), random.Uint64(), random.IntN(5e6), pick("click", "page_view", "add_to_cart"),
			time.UnixMilli(1772406000000+random.Int64N(6e4)).UTC().Format("2006-01-02 15:04:05.000"),
			pick("", "", "", "", "", "129.95"), pick("DE", "BR"), random.Uint64(), pick("books", "garden"), random.IntN(6e4),
			pick("ShopApp/101.2 (Android 14)", "Mozilla/5.0 (Windows NT 10.0; rv:108.0) Gecko/20100101 Firefox",
				`"Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/116.0"`), random.IntN(40))
	}
	r := newReading(t, eventColumns)
	require.NoError(t, r.table.Resolve())
	reader := NewReader(&r.table, r.in)
	return func() {
		var count rowCounter
		_, err := reader.Read(r.drop, bytes.NewReader(content), Mark{}, &count)
		require.NoError(t, err)
		require.Equal(t, rows, int(count))
	}, len(content)
}

func TestRowsCostNoAllocation(t *testing.T) {
	few, _ := clickstream(t, 100)
	many, _ := clickstream(t, 10100)
	assert.InDelta(t, testing.AllocsPerRun(1, few), testing.AllocsPerRun(1, many), 100)
}

func BenchmarkRead(b *testing.B) {
	for _, rows := range []int{16, 12000} {
		b.Run(fmt.Sprint(rows, " rows"), func(b *testing.B) {
			read, size := clickstream(b, rows)
			b.SetBytes(int64(size))
			b.ReportAllocs()
			for b.Loop() {
				read()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/row")
		})
	}
}
