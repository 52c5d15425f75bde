package verify

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/backfill"
	"github.com/baler/baler/internal/control"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/storage/backend"
	"github.com/baler/baler/internal/testing/feedtest"
)

func TestDropThatIsPublishedAtAnyStepOfAVerification(t *testing.T) {
	for at, reached := 1, true; reached; at++ {
		rig := threeHours(t, "input: {settle: 1h}")
		runSidecar(rig)
		rig.Land(newDrop(2, "5.csv", copyOf("f", 7, "64.00"), copyOf("a", 8, "1.50")))
		opened := 0
		checkLive(rig, schema.Always, found{}, meddle(func(string) error {
			if opened++; opened != at {
				return nil
			}
			_, err := rig.Feed().Replay(t.Context(), backfill.Options{Range: schema.Always}, nil)
			return err
		}))
		reached = opened >= at
	}
}

// renaming calls a function after each rename.
type renaming struct {
	storage.FS
	after func()
}

func (r renaming) Rename(from, to string) error {
	defer r.after()
	return r.FS.Rename(from, to)
}

func TestAgreesAtEveryStepOfAPublication(t *testing.T) {
	rig := feedtest.NewRig(t, "flush: {size: 6kB}")
	armed, steps := false, 0
	rig.Env.Open = func(location string, options storage.Options) (storage.FS, error) {
		fsys, err := backend.Open(location, options)
		return renaming{fsys, func() {
			if armed && location == rig.Config.Table {
				steps++
				checkLive(rig, schema.Always, found{})
			}
		}}, err
	}
	server, err := control.Serve(rig.Feed(), false)
	require.NoError(t, err)
	defer server.Close()
	for _, drop := range feedtest.Generate(feedtest.Shape{Drops: 4, Hours: 2, Rows: 200, Reach: 1, Retries: 0.3}) {
		rig.Land(drop)
		rig.Pass()
		armed = true
		rig.Flush()
		armed = false
	}
	assert.Greater(t, steps, 20)
}
