package feed_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/feed"
	"github.com/baler/baler/internal/state"
	"github.com/baler/baler/internal/testing/feedtest"
)

func TestAFeedWhoseStateWasDeletedLeavesTheFolderToItsNextHolder(t *testing.T) {
	r := feedtest.NewRig(t)
	r.Land(fridayBatch)
	r.Pass()
	require.NoError(t, os.RemoveAll(r.State))
	assert.ErrorContains(t, r.Feed().Pass(t.Context()), "was deleted")
	assert.NoDirExists(t, r.State)

	rival, err := feed.Open(r.Config, r.State, r.Env)
	require.NoError(t, err)
	assert.ErrorContains(t, r.Feed().Pass(t.Context()), "was deleted")
	_, err = r.Feed().Successor()
	require.ErrorAs(t, err, new(*state.HeldError))
	require.NoError(t, rival.Close())

	next, err := r.Feed().Successor()
	require.NoError(t, err)
	defer next.Close()
	_, err = next.Replay(t.Context(), wholeTable, nil)
	require.NoError(t, err)
	r.RequireTable()
}
