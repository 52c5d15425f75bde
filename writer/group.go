package writer

import (
	"cmp"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/parquet-go/parquet-go/format"

	"github.com/baler/baler/internal/panics"
	"github.com/baler/baler/internal/schema"
)

// A group is an encoded row group.
type group struct {
	rows   int
	chunks []chunk
}

// A chunk is one column of a group. Its offsets count from its own start.
type chunk struct {
	pages []byte
	meta  format.ColumnMetaData
}

// size is what the group adds to a file, its entry in the footer included.
func (g *group) size() (size int64) {
	for i := range g.chunks {
		size += int64(len(g.chunks[i].pages) + len(marshal(&g.chunks[i].meta)))
	}
	return size
}

// An encoder keeps the memory that one row group after another is encoded in.
type encoder struct {
	workers []chunkEncoder
	// Groups take turns, so that one can be written while the next is encoded.
	last, spare group
	writing     panics.Group
}

// encode encodes rows, a column to a core. The group is valid until the next call, or add.
func (t *Table) encode(rows []schema.Slice) (*group, error) {
	e, columns := &t.encoder, t.def.Columns
	if e.workers == nil {
		e.workers = make([]chunkEncoder, runtime.GOMAXPROCS(0))
	}
	g := &e.last
	g.rows = count(rows)
	g.chunks = append(g.chunks, make([]chunk, len(columns)-len(g.chunks))...)

	// The columns that were largest last time go first, so that the cores finish together.
	order := make([]int, len(columns))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(len(g.chunks[b].pages), len(g.chunks[a].pages)) })

	var taken atomic.Int32
	var workers panics.Group
	for w := range e.workers {
		workers.Go(func() error {
			for n := int(taken.Add(1)); n <= len(order); n = int(taken.Add(1)) {
				i := order[n-1]
				if err := e.workers[w].encode(&g.chunks[i], t.Options, columns[i], i, rows); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return g, workers.Wait()
}

func count(rows []schema.Slice) (n int) {
	for _, s := range rows {
		n += s.Len()
	}
	return n
}
