package writer_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/testing/feedtest"
	"github.com/baler/baler/writer"
)

const fileSize = 40_000

// thinning is how many times fewer cases to try.
func thinning() int {
	if testing.Short() {
		return 5
	}
	return 1
}

func (p *partition) requireRightSizes(oneGo bool) {
	p.t.Helper()
	var sizes []int64
	for _, f := range p.files {
		sizes = append(sizes, f.Size)
	}
	require.NoError(p.t, feedtest.CheckSizes(sizes, p.Size, oneGo))
}

func TestAnyAmountWrittenInOneGoIsRightSized(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for rows := 1; rows < 2300; rows += 23 * thinning() {
		p := newPartition(t, writer.Options{Size: fileSize, Compression: "none"}, noteColumns...)
		b := addNotes(schema.NewBatch(p.def.Columns), r, rows, 100)
		p.append(b, false)
		require.Equal(t, rows, p.added)
		p.requireRightSizes(true)
		if rows%4 == 0 {
			p.requireRows(b)
		}
	}
}

func TestAPartitionWrittenOverTimeStaysRightSized(t *testing.T) {
	for seed := range uint64(24 / thinning()) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			r := rand.New(rand.NewPCG(seed, 1))
			p := newPartition(t, writer.Options{Size: fileSize, Compression: "snappy", Dictionary: true}, noteColumns...)
			b := schema.NewBatch(p.def.Columns)
			for range 8 {
				length := 20 << r.IntN(5)
				p.append(addNotes(b, r, 1+r.IntN(fileSize/length<<r.IntN(4)/3), length), r.IntN(3) == 0)
				p.requireRightSizes(false)
			}
			p.append(b, false)
			p.requireRows(b)
		})
	}
}

func TestFullOnlyLeavesTheRemainder(t *testing.T) {
	p := newPartition(t, writer.Options{Size: fileSize, Compression: "none"}, noteColumns...)
	p.append(addNotes(schema.NewBatch(p.def.Columns), rand.New(rand.NewPCG(1, 1)), 850, 100), true)
	require.Len(t, p.files, 2)
	assert.InEpsilon(t, fileSize, p.files[1].Size, 0.05)
	assert.Less(t, p.added, 850)
}

func TestARowLargerThanAFileIsStillWritten(t *testing.T) {
	p, r := newPartition(t, writer.Options{Size: 1000, Compression: "none"}, noteColumns...), rand.New(rand.NewPCG(1, 1))
	b := schema.NewBatch(p.def.Columns)
	for _, length := range []int{10, 5000, 5000, 10} {
		p.append(addNotes(b, r, 2, length), false)
	}
	p.requireRows(b)
}

func TestTopUpsLeaveNoTrailOfRowGroups(t *testing.T) {
	p, r := newPartition(t, writer.Options{Size: 200e6, Compression: "snappy"}, noteColumns...), rand.New(rand.NewPCG(1, 1))
	b := schema.NewBatch(p.def.Columns)
	for range 5 {
		p.append(addNotes(b, r, 10, 20), false)
	}
	require.Len(t, p.files, 1)
	assert.Len(t, p.footer(0).RowGroups, 1)
	p.requireRows(b)
}

// Only files of this size have row groups to copy.
func TestLargeFilesAreCutCorrectedAndWidenedByRowGroup(t *testing.T) {
	if testing.Short() {
		t.Skip("writes 200 MB")
	}
	p := newPartition(t, writer.Options{Size: 45e6, Compression: "none"}, noteColumns...)
	r := rand.New(rand.NewPCG(1, 1))
	b := addNotes(schema.NewBatch(p.def.Columns), r, 3100, 20_000)
	p.append(b, false)
	require.Len(t, p.files, 2)
	p.requireRightSizes(true)
	require.Len(t, p.footer(0).RowGroups, 2)

	p.define(append(slices.Clone(noteColumns), "added string")...)
	p.Compression = "snappy"
	first := int(p.footer(0).RowGroups[0].NumRows)
	b.Vectors[1].Value(first)[0] = '!'
	require.NoError(t, p.Correct(t.Context(), 0, p.files[0].Name, func(f *writer.File, group int) ([]schema.Slice, error) {
		if group == 0 {
			return nil, nil
		}
		return []schema.Slice{{Batch: b, From: first, To: f.Rows()}}, nil
	}, p))
	p.append(addNotes(b, r, 10, 20_000), false)
	require.Len(t, p.files, 2)
	for file := range p.files {
		for _, group := range p.footer(file).RowGroups {
			assert.Equal(t, "UNCOMPRESSED", group.Columns[1].MetaData.Codec.String(), "a file keeps to one codec")
		}
	}
	assert.Equal(t, "snappy", p.Compression)
	p.requireRows(b)
}
