package monitor

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/baler/baler/internal/feed"
	"github.com/baler/baler/internal/testing/feedtest"
)

func TestACheckThatPanicsIsLoggedAndRunsAgain(t *testing.T) {
	r := feedtest.NewRig(t)
	m := New(r.State, r.Env)
	m.Watch(func() []*feed.Feed { return []*feed.Feed{r.Feed()} })
	runs := 0
	for range 2 {
		m.start(m.watched()[0], "probe", 0, func() { runs++; panic("a bug") })
		m.running.Wait()
	}
	assert.Equal(t, 2, runs)
	assert.Contains(t, r.Log.String(), "schedule_panic_test.go")
}
