package rejects

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMendKeepsWhatIsSoundAndSetsTheDamageAside(t *testing.T) {
	r := newLogRig(t)
	r.add("a", "b")
	r.add("c")
	damaged := r.read(firstFile)
	damaged = damaged[:len(damaged)-5]
	require.NoError(t, os.WriteFile(r.path(secondFile), damaged, 0o644))
	require.NoError(t, os.Remove(r.path(firstFile)))
	want := map[string]Tally{"a.csv": {Lines: 2, Open: 2}}
	tallies, err := Tallies(r.fsys)
	assert.ErrorIs(t, err, ErrDamaged)
	assert.Equal(t, want, tallies)

	require.NoError(t, Mend(t.Context(), r.table))
	tallies, err = Tallies(r.fsys)
	assert.NoError(t, err)
	assert.Equal(t, want, tallies)
	aside, _ := filepath.Glob(r.path("../damaged/*"))
	require.Len(t, aside, 1)
	kept, _ := os.ReadFile(aside[0])
	assert.Equal(t, damaged, kept)
}
