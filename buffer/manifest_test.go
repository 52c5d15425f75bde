package buffer

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/schema"
)

// A drop that was taken in between two transactions would count as read, with none of its rows held.
func TestAManifestIsOfOneInstant(t *testing.T) {
	b, _ := ledgerOf(t, 1)
	before := b.db.Stats().TxN
	_, err := b.Manifest(schema.Always, time.Unix(1, 0))
	require.NoError(t, err)
	assert.Equal(t, 1, b.db.Stats().TxN-before)
}
