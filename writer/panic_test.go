package writer

import (
	"iter"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/assert"

	"github.com/baler/baler/internal/panics"
	"github.com/baler/baler/internal/schema"
)

func TestOnlyTheDecodersPanicIsDamage(t *testing.T) {
	f := &File{source: new(source)}
	assert.True(t, damaged(f.guard(func() error { parquet.ValueOf(struct{}{}); return nil })))
	err := f.guard(func() error { panic("a bug") })
	assert.False(t, damaged(err))
	assert.ErrorContains(t, err, "panic_test.go")
}

func TestAPanicWhileRowsAreFetchedIsTheCursorsError(t *testing.T) {
	c := &cursor{rows: func(int) iter.Seq2[schema.Slice, error] {
		return func(func(schema.Slice, error) bool) { panic("a bug") }
	}}
	c.seek(0)
	defer c.close()
	_, err := c.more()
	assert.True(t, panics.In(err))
}

func TestAPanicInAnEncoderIsItsError(t *testing.T) {
	table := &Table{def: &schema.Table{Columns: schema.Columns{{Name: "a"}}}}
	_, err := table.encode([]schema.Slice{{To: 1}}) // which has no batch
	assert.True(t, panics.In(err))
}
