package verify

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/panics"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/writer"
)

func TestABugWhileAFileIsReadIsNotTheFilesFault(t *testing.T) {
	rig := threeHours(t, "")
	def, err := writer.Definition(rig.Table)
	require.NoError(t, err)
	scan := fileScan{columns: def.Columns, wanted: func(string) bool { return true }}
	err = scan.read(rig.Table, fileIn(rig, 1), func(*schema.Batch, int) error { panic("a bug") })
	assert.True(t, panics.In(err))
	assert.NotErrorAs(t, err, new(contentError))
}

func TestAWorkersPanicIsTheStagesError(t *testing.T) {
	err := inParallel(t.Context(), new(run), "", []int{1}, func(context.Context, int) error { panic("a bug") })
	assert.True(t, panics.In(err))
}
