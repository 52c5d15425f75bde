//go:build cluster

package hive

import (
	"bytes"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/testing/testcluster"
	"github.com/baler/baler/internal/testing/testenv"
)

// relay returns the URI of a way to a metastore that delivers only the requests that pass.
func relay(t *testing.T, uri string, pass func(request []byte) bool) string {
	return "thrift://" + testenv.Relay(t, strings.TrimPrefix(uri, "thrift://"), func(client, server net.Conn) {
		go func() { _, _ = io.Copy(client, server) }()
		buffer := make([]byte, 1<<20)
		for n, err := client.Read(buffer); err == nil && pass(buffer[:n]); n, err = client.Read(buffer) {
			_, _ = server.Write(buffer[:n])
		}
		_, _ = io.Copy(io.Discard, client)
	})
}

func TestANewColumnReachesThePartitionsInBatchesThatSurviveATimeout(t *testing.T) {
	ctx, m := t.Context(), testcluster.Hive(t, testcluster.Hive3)
	def, wider := define(t, "id string"), define(t, "id string", "added int")
	direct := create(t, m, t.TempDir(), def)
	hours := make([]schema.Hour, batchSize+1)
	for i := range hours {
		hours[i] = seven + schema.Hour(i)
	}
	require.NoError(t, direct.Register(ctx, def, hours))
	widths := func() (ofTable int, ofPartitions map[int]int) {
		found, _ := stored(t, direct)
		partitions, err := direct.open.partitions(ctx, found, partitionDirs(def, hours))
		require.NoError(t, err)
		ofPartitions = map[int]int{}
		for _, p := range partitions {
			ofPartitions[len(p.Sd.Cols)]++
		}
		return len(found.Sd.Cols), ofPartitions
	}

	var batches atomic.Int32
	table := open(t, newFeed(relay(t, m.URI, func(request []byte) bool {
		return !bytes.Contains(request, []byte("alter_partitions")) || batches.Add(1) != 2
	}), direct.String(), direct.feed.Table))
	table.feed.Hive.Timeout.Duration = 10 * time.Second
	require.NoError(t, table.Check(ctx, def))
	assert.ErrorIs(t, table.Register(ctx, wider, nil), errNoAnswer)
	assert.EqualValues(t, 2, batches.Load(), "the batch that timed out is not sent again at once")
	ofTable, ofPartitions := widths()
	assert.Equal(t, 1, ofTable)
	assert.Equal(t, map[int]int{2: batchSize, 1: 1}, ofPartitions)

	require.NoError(t, table.Register(ctx, wider, nil))
	assert.EqualValues(t, 3, batches.Load(), "the first batch is not sent again")
	ofTable, ofPartitions = widths()
	assert.Equal(t, 2, ofTable)
	assert.Equal(t, map[int]int{2: batchSize + 1}, ofPartitions)
}
