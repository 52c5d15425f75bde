package writer

import (
	"iter"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/baler/baler/internal/panics"
	"github.com/baler/baler/internal/schema"
)

func TestAPanicWhileRowsAreFetchedIsTheCursorsError(t *testing.T) {
	c := &cursor{rows: func(int) iter.Seq2[schema.Slice, error] {
		return func(func(schema.Slice, error) bool) { panic("a bug") }
	}}
	c.seek(0)
	defer c.close()
	_, err := c.more()
	assert.True(t, panics.In(err))
}
