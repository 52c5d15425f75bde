package schema

// A Batch is some rows of a table, column by column.
type Batch struct {
	Rows    int
	Vectors []Vector
}

// NewBatch returns an empty batch. Append a value to every vector, then add one to Rows.
func NewBatch(columns Columns) *Batch {
	b := &Batch{Vectors: make([]Vector, len(columns))}
	for i, c := range columns {
		b.Vectors[i].width = c.Type.Width()
	}
	return b
}

var allNull Vector

// Column returns column i, which is NULL if the table gained it after the batch was made.
func (b *Batch) Column(i int) *Vector {
	if i >= len(b.Vectors) {
		return &allNull
	}
	return &b.Vectors[i]
}

// AppendRow adds a row of another batch.
func (b *Batch) AppendRow(from *Batch, row int) {
	for i := range b.Vectors {
		b.Vectors[i].AppendFrom(from.Column(i), row)
	}
	b.Rows++
}

// Truncate keeps the first rows, and the memory. It also takes back a row that was half appended.
func (b *Batch) Truncate(rows int) {
	for i := range b.Vectors {
		b.Vectors[i].truncate(rows)
	}
	b.Rows = rows
}

// Size is the number of bytes that the rows take in memory when they are not packed. It may also count the quotes
// of repeated CSV fields.
func (b *Batch) Size() (size int) {
	for i := range b.Vectors {
		size += b.Vectors[i].size()
	}
	return size
}

// A Slice is the rows of a batch from From up to, but without, To.
type Slice struct {
	*Batch
	From, To int
	// Spent, if it is set, may be called once neither this slice nor any before it will be used again.
	Spent func()
}

// Len counts the slice's rows.
func (s Slice) Len() int { return s.To - s.From }

// CountRows adds up the lengths of some slices.
func CountRows(rows []Slice) (n int) {
	for _, s := range rows {
		n += s.Len()
	}
	return n
}
