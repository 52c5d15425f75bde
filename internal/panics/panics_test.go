package panics

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAPanicBecomesAnErrorWithItsStack(t *testing.T) {
	var group Group
	group.Go(func() error { panic(io.EOF) })
	err := group.Wait()
	assert.True(t, In(err))
	assert.Regexp(t, `panic: EOF\n.*panics_test.go:\d+`, err.Error())
	assert.NotErrorIs(t, err, io.EOF)
	assert.Equal(t, io.EOF, Catch(func() error { return io.EOF }))
}

func TestALibraryIsBlamedOnlyForItsOwnPanic(t *testing.T) {
	raisedIn := func(library string, work func()) bool {
		caught, is := errors.AsType[*Error](CatchFunc(work))
		require.True(t, is)
		return caught.RaisedIn(library)
	}
	assert.True(t, raisedIn("bytes", func() { bytes.Repeat(nil, -1) }))
	assert.False(t, raisedIn("slices", func() { _ = slices.IndexFunc([]int{1}, func(int) bool { panic("in a callback") }) }))
	assert.False(t, raisedIn("bytes", func() {
		defer func() { bytes.Repeat(nil, -1) }()
		panic("before the library's")
	}))
}
