package verify

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/backfill"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/table"
	"github.com/baler/baler/internal/table/workspace"
)

func TestADamagedPrivateFileIsNamedAndItsCureWorks(t *testing.T) {
	const cleaned = table.Private + "/cleaned.json"
	for name, c := range map[string]struct {
		file, content string
		stateless     bool
	}{
		"a definition that is cut":    {workspace.DefinitionFile, `{"version": 2, "id`, false},
		"a definition that is hollow": {workspace.DefinitionFile, `{}`, false},
		"a definition, and no state":  {workspace.DefinitionFile, ``, true},
		"a clean-up's record":         {cleaned, `{"landed": 1}`, false},
		"that record, and no state":   {cleaned, ``, true},
	} {
		t.Run(name, func(t *testing.T) {
			rig := threeHours(t, "input: {after_publish: delete, retain: 0s}")
			definition, files := readFile(rig, workspace.DefinitionFile), rig.Files()
			require.NoError(t, rig.Close())
			if c.stateless {
				rig.LoseState()
			}
			writeFile(rig, c.file, []byte(c.content))
			_, verifyErr := Run(t.Context(), rig.Config, Options{Range: schema.Always, State: rig.State})
			_, replayErr := rig.Feed().Replay(t.Context(), backfill.Options{Range: schema.Always}, nil)
			for _, err := range []error{verifyErr, replayErr} {
				assert.ErrorContains(t, err, c.file+" is damaged")
				assert.ErrorContains(t, err, "remove")
			}

			require.NoError(t, rig.Table.RemoveAll(c.file))
			rig.Replay()
			assert.Equal(t, definition, readFile(rig, workspace.DefinitionFile))
			assert.Equal(t, files, rig.Files())
			assert.EqualValues(t, 5, check(rig, schema.Always, found{}).Total.Accounted.Gone)
		})
	}
}
