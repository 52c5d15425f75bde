package verify

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/panics"
	"github.com/baler/baler/internal/parquet"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/writer"
)

func TestABugWhileAFileIsReadIsNotTheFilesFault(t *testing.T) {
	rig := threeHours(t, "")
	def, err := writer.Definition(rig.Table)
	require.NoError(t, err)
	err = panics.Catch(func() error {
		source := parquet.Source{FS: rig.Table, Path: fileIn(rig, 1)}
		return scanFile(source, def, func(string) bool { return true }, 0, func(*schema.Batch, int) error { panic("a bug") })
	})
	assert.True(t, panics.In(err))
	assert.NotErrorAs(t, err, new(*parquet.ContentError))
}

func TestAWorkersPanicIsTheStagesError(t *testing.T) {
	err := inParallel(t.Context(), new(run), "", []int{1}, func(context.Context, int) error { panic("a bug") })
	assert.True(t, panics.In(err))
}
