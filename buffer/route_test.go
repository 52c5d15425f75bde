package buffer

import (
	"encoding/binary"
	"iter"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage/local"
)

// A numbered buffer holds rows of an id and a version, which is their order_by.
type numbered struct {
	*Buffer
	t *testing.T
}

func newNumbered(t *testing.T) numbered {
	b, err := Open(Options{FS: local.Dir(t.TempDir()), Now: time.Now})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, b.Close()) })
	number := schema.Type{Kind: schema.Int}
	def := &schema.Table{Columns: schema.Columns{{Name: "id", Type: number}, {Name: "version", Type: number}}, Key: []string{"id"}, OrderBy: "version", Window: time.Hour}
	require.NoError(t, def.Resolve())
	require.NoError(t, b.Bind(def))
	return numbered{b, t}
}

// land commits and routes rows.
func (b numbered) land(hour schema.Hour, rows [][2]uint32) {
	b.commit(hour, rows, 50_000)
	require.NoError(b.t, b.route())
}

// commit leaves rows unrouted, in segments of a size.
func (b numbered) commit(hour schema.Hour, rows [][2]uint32, size int) {
	spool, receipt := b.NewSpool(), new(Receipt)
	for some := range slices.Chunk(rows, size) {
		batch := schema.NewBatch(b.def.Columns)
		for _, row := range some {
			for i, value := range row {
				batch.Vectors[i].Append(binary.LittleEndian.AppendUint32(nil, value))
			}
		}
		batch.Rows = len(some)
		require.NoError(b.t, spool.AddRows(receipt, batch, slices.Repeat([]schema.Hour{hour}, len(some)), false))
	}
	require.NoError(b.t, b.Commit([]*Spool{spool}, []*Receipt{receipt}))
}

func (b numbered) route() error {
	return b.Route(b.t.Context(), func(*Partition) iter.Seq2[[]schema.Key, error] {
		return func(func([]schema.Key, error) bool) {}
	})
}

// read returns the events that wait, but for the first few.
func (b numbered) read(events *NewEvents, skip int) (rows [][2]uint32) {
	for s, err := range events.Rows(skip) {
		require.NoError(b.t, err)
		for row := s.From; row < s.To; row++ {
			rows = append(rows, [2]uint32{le.Uint32(s.Vectors[0].Value(row)), le.Uint32(s.Vectors[1].Value(row))})
		}
	}
	return rows
}

// There are more rows than are routed or matched at once, and more keys than a block of the index has.
func TestManyRowsGiveWhatAMapWould(t *testing.T) {
	total := RouteRows + 200_000
	if testing.Short() {
		total = 4 * blockKeys
	}
	b, r := newNumbered(t), rand.New(rand.NewPCG(1, 1))
	var rows, want [][2]uint32
	for range total {
		row := [2]uint32{uint32(len(want)), r.Uint32N(100)}
		if len(want) > 0 && r.IntN(50) == 0 {
			row[0] = r.Uint32N(row[0])
			want[row[0]][1] = max(want[row[0]][1], row[1])
		} else {
			want = append(want, row)
		}
		rows = append(rows, row)
	}
	b.land(0, rows[:total-1000])
	b.land(0, rows[total-1000:])

	events, err := b.NewEvents(0)
	require.NoError(t, err)
	defer events.Close()
	require.True(t, slices.Equal(want, b.read(events, 0)))
	half := len(want) / 2
	require.NoError(t, events.Done(schema.Intent{Added: half, File: schema.File{Name: "a", Rows: half}}))
	require.True(t, slices.Equal(want[half:], b.read(events, half)), "the rest, once a file has taken the first half")
	require.NoError(t, events.Done(schema.Intent{Added: len(want) - half, File: schema.File{Name: "b", Rows: len(want) - half}}))

	counts, err := b.Counts()
	require.NoError(t, err)
	assert.Equal(t, Counts{Rows: int64(total), Published: int64(len(want)), Duplicates: int64(total - len(want))}, counts)
	spools, err := b.FS.List(spoolDir)
	require.NoError(t, err)
	assert.Empty(t, spools)
}

func distinctRows(n int) (rows [][2]uint32) {
	for id := range uint32(n) {
		rows = append(rows, [2]uint32{id, 0})
	}
	return rows
}

func TestAFileTakesItsEventsFromThousandsOfSegments(t *testing.T) {
	b, left := newNumbered(t), distinctRows(9000)
	b.commit(0, left, 2)
	require.NoError(t, b.route())
	for _, added := range []int{2000, 2001, 4998} {
		require.NoError(t, b.Done(schema.Intent{Added: added}))
		events, err := b.NewEvents(0)
		require.NoError(t, err)
		left = left[added:]
		assert.True(t, slices.Equal(left, b.read(events, 0)), "after %d", added)
		events.Close()
	}
}

func TestTheIndexKeepsOnlyTheWindowAndWhatIsBuffered(t *testing.T) {
	b := newNumbered(t)
	for hour := range schema.Hour(8) {
		b.land(hour, [][2]uint32{{uint32(hour), 0}})
		if hour != 2 {
			require.NoError(t, b.Done(schema.Intent{Partition: hour, Added: 1}))
		}
	}
	partitions, err := b.Partitions(schema.Always)
	require.NoError(t, err)
	var indexed []schema.Hour
	for _, p := range partitions {
		if p.Indexed {
			indexed = append(indexed, p.Hour)
		}
	}
	assert.Equal(t, []schema.Hour{2, 6, 7}, indexed)
}

func TestAReadingThatWasOvertakenIsDropped(t *testing.T) {
	b := newNumbered(t)
	for _, content := range []string{"whole", "part"} {
		require.NoError(t, b.Commit(nil, []*Receipt{{Drop: "a.csv", Record: Record{Content: content}}}))
	}
	record, err := b.Record("a.csv")
	require.NoError(t, err)
	assert.Equal(t, "whole", record.Content)
}
