package ingest

import (
	"cmp"
	"io/fs"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/storage"
)

func TestHowLongADropMustRest(t *testing.T) {
	const settle, grace, month = 10 * time.Second, 5 * time.Minute, 30 * 24 * time.Hour
	for name, c := range map[string]struct {
		text, encoding, location string
		age, want                time.Duration
	}{
		"whole.csv":          {text: "a\n1\n", want: settle},
		"crlf.csv":           {text: "a\r\n", want: settle},
		"empty.csv":          {want: settle},
		"mid-line.csv":       {text: "a\n12", want: grace},
		"one byte.csv":       {text: "a", want: grace},
		"compressed.gz":      {text: "\x1f\x8b", want: settle},
		"utf-16le.csv":       {text: "\xff\xfea\x00\n\x00", want: settle},
		"utf-16be.csv":       {text: "\xfe\xff\x00a\x00\n", want: settle},
		"utf-16 no mark.csv": {text: "a\x00\n\x00", encoding: "UCS-2", want: settle},
		"utf-16 half.csv":    {text: "\xff\xfea\x00\n", want: grace},
		"utf-16 U+4E0A.csv":  {text: "\xfe\xff\x4e\n", want: grace},
		"future.csv":         {text: "1\n", age: -month, want: settle},
		"cp -p.csv":          {text: "1\n", age: month, want: settle},
		"partly rested.csv":  {text: "1\n", age: 4 * time.Second, location: onHDFS, want: 6 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			r := newLandingRig(t, cmp.Or(c.location, onDisk))
			r.feed.Input.Encoding = c.encoding
			r.writeDated(name, c.text, r.now.Add(-c.age))
			require.Empty(t, r.scanAfter(0))
			assert.Equal(t, c.want, r.timeToFind(name))
			opens := 0
			for _, call := range r.calls {
				if call == "open "+name {
					opens++
				}
			}
			assert.Equal(t, 1, opens)
		})
	}
}

func TestABacklogNeedsNoWaitAndNoMemory(t *testing.T) {
	r := newLandingRig(t, onDisk)
	r.write("a.csv", "no newline")
	assert.Equal(t, []string{"a.csv"}, r.scanAfter(time.Hour))
	assert.Nil(t, r.landing.root.sightings)
}

func TestADropThatPausesInMidNumber(t *testing.T) {
	r := newLandingRig(t, onDisk)
	r.write("a.csv", "e1,12")
	for range 4 {
		require.Empty(t, r.scanAfter(time.Minute))
	}
	r.write("a.csv", "e1,123.45\ne2,1\n")
	require.Empty(t, r.scanAfter(0))
	assert.Equal(t, 10*time.Second, r.timeToFind("a.csv"))
}

func TestAGrowingDropIsNotTrustedForItsTime(t *testing.T) {
	r := newLandingRig(t, onHDFS)
	r.write("a.csv", "1\n")
	require.Empty(t, r.scanAfter(0))
	for text := "1\n2\n"; len(text) < 10; text += "3\n" {
		r.writeDated("a.csv", text, r.now.Add(-time.Hour))
		require.Empty(t, r.scanAfter(time.Minute))
	}
	assert.Equal(t, 10*time.Second, r.timeToFind("a.csv"))
}

func TestAClockSetBackStallsNothing(t *testing.T) {
	r := newLandingRig(t, onDisk)
	r.write("a.csv", "1\n")
	require.Empty(t, r.scanAfter(0))
	r.now = r.now.AddDate(-1, 0, 0)
	assert.Equal(t, 10*time.Second, r.timeToFind("a.csv"))
}

func TestADropThatCannotBeOpenedYet(t *testing.T) {
	r := newLandingRig(t, onHDFS)
	for _, name := range []string{"denied.csv", "gone.csv", "open.csv", "whole.csv"} {
		r.write(name, "1\n")
	}
	r.faults = map[string]error{"denied.csv": fs.ErrPermission, "gone.csv": fs.ErrNotExist, "open.csv": storage.ErrStillOpen}
	assert.Equal(t, []string{"check drop denied.csv: permission denied", "whole.csv"}, r.scanAfter(time.Hour))
	assert.Equal(t, r.feed.Input.Poll.Duration, r.landing.NextScan())
	r.remove("gone.csv")
	clear(r.faults)
	assert.Equal(t, []string{"denied.csv", "open.csv"}, r.scanAfter(time.Minute))
}

func TestASlowConsumerGetsNoStaleDrop(t *testing.T) {
	r := newLandingRig(t, onDisk)
	r.write("a.csv", "1\n")
	r.write("b.csv", "1\n")
	r.now = r.now.Add(time.Minute)
	r.write("c.csv", "1\n")
	for drop, err := range r.landing.Scan(r.unread) {
		require.NoError(t, err)
		require.Equal(t, "a.csv", drop.Path)
		r.record(drop)
		r.now = r.now.Add(time.Hour)
		r.write("b.csv", "2\n")
	}
	assert.Equal(t, []string{"c.csv"}, r.scanAfter(r.landing.NextScan()))
	assert.Equal(t, 10*time.Second, r.timeToFind("b.csv"))
}

func TestADropThatWasSeenHalfWrittenIsNotOvertaken(t *testing.T) {
	r := newLandingRig(t, onDisk)
	r.write("a.csv", "1\n")
	require.Empty(t, r.scanAfter(0))
	r.now = r.now.Add(time.Second)
	r.write("a.csv", "1\n2\n")
	r.write("b.csv", "3\n")
	require.Empty(t, r.scanAfter(time.Minute))
	assert.Equal(t, []string{"a.csv", "b.csv"}, r.scanAfter(r.landing.NextScan()))
}

func TestADropThatLandsDuringALongScanIsNotOvertaken(t *testing.T) {
	r := newLandingRig(t, onDisk)
	r.write("1/a.csv", "1\n")
	r.write("2/_SUCCESS", "")
	r.now = r.now.Add(time.Minute)
	for drop, err := range r.landing.Scan(r.unread) {
		require.NoError(t, err)
		require.Equal(t, "1/a.csv", drop.Path)
		r.record(drop)
		r.write("1/b.csv", "2\n")
		r.write("2/a.csv", "3\n")
		r.now = r.now.Add(time.Minute)
	}
	assert.Equal(t, []string{"1/b.csv", "2/a.csv"}, r.scanAfter(r.landing.NextScan()))
}

func TestADropThatKeepsGrowingHoldsUpNoOtherForLong(t *testing.T) {
	r := newLandingRig(t, onHDFS)
	created := r.now
	r.writeDated("b.csv", "1\n", created.Add(time.Hour))
	var got []string
	for text := "1\n"; len(text) < 10; text += "2\n" {
		r.writeDated("a.csv", text, created)
		got = append(got, r.scanAfter(30*time.Second)...)
	}
	assert.Contains(t, got, "b.csv")
}
