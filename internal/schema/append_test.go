package schema

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAppendQuicklyEqualsAppend(t *testing.T) {
	text := bytes.Repeat([]byte("0123456789abcdefghijklm"), 4)
	var quick, plain Vector
	for from := range text {
		for to := from; to <= len(text); to++ {
			quick.AppendQuickly(text[from:to])
			plain.Append(text[from:to])
		}
	}
	assert.Equal(t, plain, quick)
}
