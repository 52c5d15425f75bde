package main

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/testing/faults"
	"github.com/baler/baler/internal/testing/feedtest"
	"github.com/baler/baler/internal/testing/icebergtest"
)

// A siege is a feed that drops keep arriving in, and that a reader keeps querying.
type siege struct {
	*feedtest.Rig
	random        *rand.Rand
	drops, events int

	// mu guards what the reader has found.
	mu      sync.Mutex
	seen    map[string]feedtest.Row
	queries int
	failure error
}

// land sends new events, some of them twice, and retries of published ones. So the table that must
// result does not depend on how baler's scans fall between the drops.
func (s *siege) land() {
	s.drops++
	hour := s.drops / 12
	if s.random.IntN(8) == 0 {
		hour = max(hour-s.random.IntN(4), 0)
	}
	drop := feedtest.NewDrop(hour, fmt.Sprintf("%05d.csv", s.drops))
	add := func(id string) {
		row := feedtest.Copy(id, s.drops*100+len(drop.Rows), fmt.Sprintf("%d.00", s.random.IntN(1000)))
		drop.Rows = append(drop.Rows, row.With("note", fmt.Sprintf("%x", s.random.Uint64())))
	}
	for range 20 + s.random.IntN(40) {
		s.events++
		add(strconv.Itoa(s.events))
	}
	add(strconv.Itoa(s.events))
	s.mu.Lock()
	for range 3 {
		if id := strconv.Itoa(s.events - s.random.IntN(1000)); s.seen[id] != nil {
			add(id)
		}
	}
	s.mu.Unlock()
	s.Land(drop)
	s.Model.Read()
}

// query reads the table until it is stopped. A query may fail only if a file is replaced under it,
// and on Iceberg not even then.
func (s *siege) query(stop <-chan struct{}) {
	watcher := feedtest.NewWatcher(s.Table)
	for {
		files, err := s.listTable()
		if err == nil {
			err = watcher.LookAt(files)
		}
		if errors.Is(err, feedtest.ErrUnreadable) && !s.Config.IsIceberg() {
			if now, _ := feedtest.ListTable(s.Table); !slices.Equal(files, now) {
				continue
			}
		}
		s.mu.Lock()
		s.seen, s.queries, s.failure = watcher.Events, s.queries+1, cmp.Or(s.failure, err)
		s.mu.Unlock()
		select {
		case <-stop:
			return
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// listTable keeps the folder of an Iceberg table that is still being created from being read as Hive's.
func (s *siege) listTable() ([]feedtest.File, error) {
	if metadata, _, err := icebergtest.Newest(s.Table); s.Config.IsIceberg() && metadata == "" {
		return nil, err
	}
	return feedtest.ListTable(s.Table)
}

// killOnce lets a sidecar get some way, and kills it at a random moment of its next step. The last
// step's time says how long that may be, on a machine of any speed.
func (s *siege) killOnce(step *time.Duration) {
	s.land()
	p := startBaler(s.T, "run", "-c", s.ConfigFile())
	for i := range s.random.IntN(4) {
		began, lines := time.Now(), strings.Count(p.output.String(), "msg=published")
		s.land()
		for strings.Count(p.output.String(), "msg=published") == lines {
			require.Less(s.T, time.Since(began), patience, "nothing is published")
			time.Sleep(time.Millisecond)
		}
		if i == 0 || s.random.IntN(2) == 0 {
			*step = time.Since(began)
		}
	}
	time.Sleep(time.Duration(s.random.Float64() * float64(*step)))
	require.Equal(s.T, -1, p.stop(os.Kill), "it ended by itself")
	require.NotRegexp(s.T, "level=(WARN|ERROR)", p.output.String())
}

func (s *siege) staged() (names []string) {
	notes, _ := s.Table.List(".baler/staged")
	for _, note := range notes {
		names = append(names, note.Name)
	}
	const writers = ".baler/writers"
	locks, _ := s.Table.List(writers)
	for _, lock := range locks {
		entries, err := s.Table.List(path.Join(writers, lock.Name))
		require.NoError(s.T, err)
		for _, entry := range entries {
			if path.Ext(entry.Name) == ".staged" {
				names = append(names, entry.Name)
			}
		}
	}
	return names
}

// besiege kills the real program as often as BALER_KILLS says, or else as often as usual.
func besiege(rig *feedtest.Rig, usual int) {
	t := rig.T
	kills, _ := strconv.Atoi(os.Getenv("BALER_KILLS"))
	if kills = cmp.Or(kills, usual); testing.Short() {
		kills /= 4
	}
	rig.Configure("input: {poll: 50ms}, flush: {size: 12kB, grace: 0s, correct_every: 0s}")
	s := &siege{Rig: rig, random: rand.New(rand.NewPCG(faults.Seed(), 0))}
	balerBinary(t)
	stop := make(chan struct{})
	var reader sync.WaitGroup
	reader.Go(func() { s.query(stop) })
	stopReader := sync.OnceFunc(func() { close(stop); reader.Wait() })
	defer stopReader()

	step, midFlush := 20*time.Millisecond, map[string]bool{}
	for range kills {
		if s.killOnce(&step); len(s.staged()) > 0 {
			midFlush[s.staged()[0]] = true
		}
	}
	baler(t, 0, "replay", "-c", s.ConfigFile())
	stopReader()
	require.NoError(t, s.failure)
	s.RequireTable()
	s.RequireAccounts()
	require.Empty(t, s.staged())
	t.Logf("%d kills (seed %d), %d with a file staged; %d drops, %d events in %d files; %d queries, none wrong",
		kills, faults.Seed(), len(midFlush), s.drops, s.events, len(s.Files()), s.queries)
}

func TestKilledAtRandomMoments(t *testing.T) {
	t.Parallel()
	besiege(feedtest.NewRig(t), 16)
}

func TestKilledAtRandomMomentsOnIceberg(t *testing.T) {
	t.Parallel()
	besiege(feedtest.NewRig(t, "format: iceberg"), 8)
}
