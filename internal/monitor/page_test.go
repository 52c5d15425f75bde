package monitor

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/internal/testing/feedtest"
)

const hostileCause = `<script>document.body.remove()</script>`

var hostileName = `"><img src=x onerror=alert(1)><marquee>{{.}}` + strings.Repeat("W", 150) + ".csv"

// hostileRig has two days of rows, markup wherever text can come in, and a secret wherever one can be.
func hostileRig(t *testing.T) *rig {
	url, queue := fakeNameNode(t)
	queue.Store(-1)
	url = strings.Replace(url, "//", "//monitor:SECRET@", 1) + "/jmx?token=SECRET"
	r := newRig(t, fmt.Sprintf(`alerts: {namenode: {jmx: %q}, probe: {command: [sh, -c, "echo SECRET >&2; false"]}}`, url))
	r.drop(0, 5, 1)
	r.drop(2, 5, 1)
	r.Land(feedtest.NewDrop(0, hostileName, feedtest.Copy("SECRET", 0, "SECRET")))
	r.at(4)
	r.Replay()

	// No input makes such a cause today, so it goes into the state by hand.
	dir := r.Feed().Dir()
	require.NoError(t, r.Close())
	state, err := r.world.Open(dir, r.Config.Storage.Options())
	require.NoError(t, err)
	b, err := buffer.Open(buffer.Options{FS: state, Now: r.Clock.Now})
	require.NoError(t, err)
	require.NoError(t, b.Commit(nil, []*buffer.Receipt{{Drop: "b.csv", Record: buffer.Record{Rejected: true}, Rejects: 2, Causes: map[string]int{hostileCause: 2}}}))
	require.NoError(t, b.Close())

	r.check(0)
	r.compact(hostileName, 2)
	return r
}

func TestThePageShowsNoRowNoSecretAndNoMarkup(t *testing.T) {
	r := hostileRig(t)
	require.NoError(t, os.WriteFile(r.Config.Table+"/.baler/table.json", []byte(`{"version": "SECRET`), 0o644))
	require.NoError(t, os.Rename(r.Config.Landing, r.Config.Landing+".SECRET"))
	require.Error(t, r.Feed().Pass(t.Context()))
	r.Clock.Advance(time.Hour)

	health := r.health()
	require.Equal(t, []string{"failing", "rejects", "check_failed", "check_failed"}, names(health.Alerts))
	assert.Contains(t, health.Alerts[3].Detail, "SECRET", "the owner is told why the probe failed")

	response := r.request(http.MethodGet, "/")
	page := response.Body.String()
	assert.Contains(t, page, "The feed is failing")
	assert.Contains(t, page, "amount: ")
	assert.NotContains(t, page, health.Alerts[0].Detail)
	assert.NotContains(t, page+r.get("/metrics"), "SECRET")
	assert.NotRegexp(t, "<(script|img|marquee)|ZgotmplZ|NaN|Inf[^a-z]", page)
	assert.Contains(t, response.Header().Get("Content-Security-Policy"), "default-src 'none'")
	assert.Equal(t, "hdfs://nameservice/data", public("hdfs://etl:SECRET@nameservice/data?token=SECRET"))
}

func TestThePageOfAFeedWithNothingYet(t *testing.T) {
	page := newRig(t).get("/")
	assert.Contains(t, page, "No alerts")
	assert.Contains(t, page, "No rows have been read yet")
}

func TestTheGridTellsEachPartitionsHealth(t *testing.T) {
	r := newRig(t, "flush: {size: 4kB}, alerts: {min_mean_size: 1kB}")
	r.drop(2, 500, 0)
	r.Replay()
	r.Configure("flush: {size: 20kB}")
	r.drop(3, 1300, 0)
	r.drop(4, 1, 0)
	r.drop(5, 1, 0)
	r.at(7)
	r.Replay()
	require.NoError(t, r.Table.RemoveAll(r.Files()[len(r.Files())-1].Path))
	require.NoError(t, r.Landing.RemoveAll("dt=2024-03-02/hour=03"))
	r.drop(7, 1, 0)
	r.Pass()

	var healths []string
	for _, c := range (&feedPage{facts: r.facts()}).Grid()[0].Cells[:7] {
		healths = append(healths, c.Health)
	}
	assert.Equal(t, []string{"split", "right", "thin", "lost", "empty", "filling", "future"}, healths)
	assert.Contains(t, r.get("/"), "<dd>2024-03-02 03:59</dd>")
}

func TestThePageTellsWhatCompactionSaved(t *testing.T) {
	r := newRig(t)
	assert.NotContains(t, r.get("/"), "compaction")
	r.compact("clicks", 5)
	r.Clock.Advance(24 * time.Hour)
	r.compact("clicks", 3)
	assert.Regexp(t, `(?s)clicks</code></td><td class="n">7<.*>2<.*>4 → 1<`, r.get("/"))
}
