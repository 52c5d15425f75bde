package feed_test

import (
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/backfill"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/testing/feedtest"
)

func TestAPathThatIsTooLongHoldsBackOnlyItself(t *testing.T) {
	for name, load := range map[string]func(*feedtest.Rig) error{
		"run": func(r *feedtest.Rig) error { return r.Feed().Pass(r.T.Context()) },
		"replay": func(r *feedtest.Rig) error {
			_, err := r.Feed().Replay(r.T.Context(), backfill.Options{Range: schema.Always}, nil)
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := feedtest.NewRig(t, "columns: [], input: {after_publish: delete, retain: 0s}")
			r.Clock.Advance(48 * time.Hour)
			r.Write("dt=2024-03-01/hour=22/a.csv", "event_id,amount\na,1\n")
			r.Write("dt=2024-03-01/hour=23/b.csv", "event_id,amount\nb,2\n")
			root, err := os.OpenRoot(r.Config.Landing)
			require.NoError(t, err)
			defer root.Close()
			require.NoError(t, root.MkdirAll("dt=2024-03-01/hour=22"+strings.Repeat("/"+strings.Repeat("x", 250), 17), 0o755))

			err = load(r)
			assert.ErrorIs(t, err, syscall.ENAMETOOLONG)
			assert.ErrorContains(t, err, "1 drops or folders could not be read")
			r.Flush()
			assert.Len(t, r.Rows(), 2)
			assert.NoFileExists(t, r.Config.Table+"/dt=2024-03-01/hour=22/_SUCCESS", "the path may hide a drop")
		})
	}
}
