package ingest

import "github.com/baler/baler/internal/schema"

// A column looks for repeats from a block of at least repeatRows rows, if that starts among the first earlyRows of a batch.
// No column proves too varied so early, so one that has is not tried again in that batch.
const (
	repeatRows = 32
	earlyRows  = 250
)

// mayStartRepeats starts the fast path for a column that has few distinct fields: each is converted and stored once in a batch.
// It leaves out numbers, since reading one can also count a rounding or show the drop's decimal mark.
//
// The path lasts while the column's vector is packing. Taking back any row ends that, so a field that was refused is never
// taken for a repeat.
func (c *column) mayStartRepeats(b *block) {
	if !c.vector.Packing() && c.vector.Len() < earlyRows && b.rows >= repeatRows && !c.key && !c.isNumber() {
		c.vector.StartPacking()
		c.seen.reset()
	}
}

// appendRepeats appends the fields that the batch has had before, from one row of a block on. It returns the first row whose
// field is new, and expects that to be appended next.
func (r *blockReader) appendRepeats(c *column, field, row int) int {
	var bytes int
	r.earlier, bytes = c.seen.appendRows(r.earlier[:0], r.block, field, row, c.vector.Len())
	c.vector.AppendAgain(r.earlier, bytes)
	if schema.TooVaried(len(c.seen.fields), c.vector.Len()) || c.seen.full() {
		c.vector.StopPacking()
	}
	return row + len(r.earlier)
}
