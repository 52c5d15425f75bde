package feed_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/baler/baler/internal/testing/feedtest"
)

// These spell out what the model only implies.
func TestWhichCopyWinsAndWhere(t *testing.T) {
	type landed struct{ hour, second int }
	for name, c := range map[string]struct {
		keys   string
		copies []landed // the nth has the amount n
		want   []string
	}{
		"a retry after midnight stays on the first day": {"", []landed{{1, 0}, {2, 60}}, []string{"03-01 23 2.00"}},
		"a stale retry loses":                           {"", []landed{{1, 60}, {2, 0}}, []string{"03-01 23 1.00"}},
		"a tie goes to the copy read later":             {"", []landed{{1, 0}, {2, 0}, {0, 0}}, []string{"03-01 23 3.00"}},
		"keep first":                                    {"dedup: {keep: first}", []landed{{1, 0}, {2, 60}}, []string{"03-01 23 1.00"}},
		"with no order_by the last wins":                {`dedup: {order_by: ""}`, []landed{{1, 60}, {2, 0}}, []string{"03-01 23 2.00"}},
		"a daily table keeps the first hour":            {"partition_by: [dt]", []landed{{0, 0}, {5, 60}}, []string{"03-01 22 2.00"}},
		"the window's later edge":                       {"", []landed{{0, 0}, {48, 60}}, []string{"03-01 22 2.00"}},
		"the window's earlier edge":                     {"", []landed{{48, 0}, {0, 60}}, []string{"03-03 22 2.00"}},
		"past the window":                               {"", []landed{{0, 0}, {49, 60}}, []string{"03-01 22 1.00", "03-03 23 2.00"}},
		"a retry does not stretch the window":           {"", []landed{{0, 0}, {40, 1}, {49, 2}}, []string{"03-01 22 2.00", "03-03 23 3.00"}},
		"a window is rounded up to hours":               {"dedup: {window: 61m}", []landed{{0, 0}, {2, 60}}, []string{"03-01 22 2.00"}},
		"or to days":                                    {"partition_by: [dt], dedup: {window: 1h}", []landed{{0, 0}, {25, 60}}, []string{"03-01 22 2.00"}},
		"an index that has expired is loaded again":     {"dedup: {window: 1h}", []landed{{0, 0}, {90, 0}, {1, 60}}, []string{"03-01 22 3.00", "03-05 16 2.00"}},
		"a column's time is read in the feed's zone":    {"partition_from: event_ts, timezone: Asia/Tokyo", []landed{{9, 0}, {9, 7200}}, []string{"03-01 22 2.00"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := feedtest.NewRig(t, c.keys)
			for n, at := range c.copies {
				r.Clock.Set(feedtest.NewDrop(at.hour, "").Hour.In(r.Clock.Now().Location()))
				r.Land(feedtest.NewDrop(at.hour, fmt.Sprint(n, ".csv"), feedtest.Copy("e", at.second, fmt.Sprint(n+1))))
				r.Replay()
			}
			var got []string
			for _, row := range r.Rows() {
				got = append(got, row["dt"][len("2024-"):]+" "+row["hour"]+" "+row["amount"])
			}
			assert.Equal(t, c.want, got)
		})
	}
}

func TestThePartsOfAKeyDoNotRunTogether(t *testing.T) {
	r := feedtest.NewRig(t, "dedup: {key: [event_id, region]}")
	r.Land(feedtest.NewDrop(0, "a.csv", feedtest.Copy("ab", 0, "1.00").With("region", "c"), feedtest.Copy("a", 0, "2.00").With("region", "bc")))
	r.Replay()
	assert.ElementsMatch(t, []string{"22 ab 1.00", "22 a 2.00"}, amounts(r))
}

func TestACopyWithNoOrderLosesToOneWithAny(t *testing.T) {
	r := feedtest.NewRig(t)
	unordered := func(id string) feedtest.Row { return feedtest.Copy(id, 0, "9.00").With("ingestion_ts", "") }
	r.Land(feedtest.NewDrop(0, "a.csv", unordered("a"), feedtest.Copy("a", 0, "1.00"), feedtest.Copy("b", 0, "2.00"), unordered("b")))
	r.Replay()
	assert.ElementsMatch(t, []string{"22 a 1.00", "22 b 2.00"}, amounts(r))
}
