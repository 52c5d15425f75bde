package ingest

import (
	"bytes"
	"fmt"
	"io/fs"
	"iter"
	"log/slog"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/storage/local"
)

const (
	onDisk = "/landing"
	onHDFS = "hdfs://cluster/landing"
)

// A landingRig is a Landing with a ledger, and a tree in memory whose times are a fake clock's.
type landingRig struct {
	storage.FS
	*testing.T
	landing *Landing
	feed    *config.Feed
	now     time.Time
	log     bytes.Buffer
	ledger  map[string]map[string]storage.Entry

	folders map[string]map[string]storage.Entry
	content map[string]string
	faults  map[string]error
	calls   []string
}

func newLandingRig(t *testing.T, location string) *landingRig {
	r := &landingRig{
		T: t, feed: config.NewFeed(), now: time.Date(2026, 6, 1, 12, 30, 0, 0, time.UTC),
		ledger:  map[string]map[string]storage.Entry{},
		folders: map[string]map[string]storage.Entry{".": {}}, content: map[string]string{}, faults: map[string]error{},
	}
	r.feed.Landing = location
	r.landing = NewLanding(r, r.feed, time.UTC, func() time.Time { return r.now }, slog.New(slog.NewTextHandler(&r.log, nil)))
	t.Cleanup(func() { require.NoError(t, r.landing.Close()) })
	return r
}

// newDiskRig returns a rig whose tree is a real folder, at feed.Landing.
func newDiskRig(t *testing.T) *landingRig {
	r := newLandingRig(t, t.TempDir())
	r.FS = local.Dir(r.feed.Landing)
	return r
}

func (r *landingRig) call(op, name string) error {
	r.calls = append(r.calls, op+" "+name)
	return r.faults[name]
}

func (r *landingRig) List(dir string) ([]storage.Entry, error) {
	if err := r.call("list", dir); err != nil {
		return nil, err
	}
	if r.FS != nil {
		return r.FS.List(dir)
	}
	if r.folders[dir] == nil {
		return nil, fs.ErrNotExist
	}
	return slices.SortedFunc(maps.Values(r.folders[dir]), func(a, b storage.Entry) int { return strings.Compare(a.Name, b.Name) }), nil
}

func (r *landingRig) Stat(name string) (storage.Entry, error) {
	if r.FS != nil {
		return r.FS.Stat(name)
	}
	entry, found := r.folders[path.Dir(name)][path.Base(name)]
	if err := r.call("stat", name); err != nil || found {
		return entry, err
	}
	return entry, fs.ErrNotExist
}

type rigFile struct{ *strings.Reader }

func (rigFile) Close() error { return nil }

func (r *landingRig) Open(name string) (storage.Reader, error) {
	if r.FS != nil {
		return r.FS.Open(name)
	}
	text, found := r.content[name]
	if err := r.call("open", name); err != nil || found {
		return rigFile{strings.NewReader(text)}, err
	}
	return nil, fs.ErrNotExist
}

func (r *landingRig) Close() error { return nil }

// put sets an entry. As on a real disk, the folder's time changes only if the name is new.
func (r *landingRig) put(name string, entry storage.Entry) {
	dir := path.Dir(name)
	if r.folders[dir] == nil {
		r.folders[dir] = map[string]storage.Entry{}
	}
	entry.Name, entry.Stamp = path.Base(name), r.now.UnixNano()
	if _, found := r.folders[dir][entry.Name]; !found && dir != "." {
		r.put(dir, storage.Entry{Dir: true, ModTime: r.now})
	}
	r.folders[dir][entry.Name] = entry
}

func (r *landingRig) write(name, text string) { r.writeDated(name, text, r.now) }

func (r *landingRig) writeDated(name, text string, modified time.Time) {
	r.content[name] = text
	r.put(name, storage.Entry{Size: int64(len(text)), ModTime: modified})
}

func (r *landingRig) remove(name string) {
	maps.DeleteFunc(r.folders, func(dir string, _ map[string]storage.Entry) bool { return strings.HasPrefix(dir+"/", name+"/") })
	delete(r.content, name)
	delete(r.folders[path.Dir(name)], path.Base(name))
	if dir := path.Dir(name); dir != "." {
		r.put(dir, storage.Entry{Dir: true, ModTime: r.now})
	}
}

func hourFolder(at time.Time) string {
	return fmt.Sprintf("dt=%s/hour=%02d", at.Format(time.DateOnly), at.Hour())
}

// fill gives a drop to each hour of the last days, and reads them all a minute later.
func (r *landingRig) fill(days int) {
	for hour := range 24 * days {
		r.write(hourFolder(r.now.Truncate(24*time.Hour).Add(-time.Duration(hour+1)*time.Hour))+"/a.csv", "1\n")
	}
	require.Len(r, r.scanAfter(time.Minute), 24*days)
	require.Empty(r, r.scanAfter(r.landing.NextScan()))
	r.calls = nil
}

func (r *landingRig) unread(folder string, drops []storage.Entry) (unread []storage.Entry, err error) {
	if len(drops) == 0 {
		delete(r.ledger, folder)
	}
	for _, entry := range drops {
		if r.ledger[folder][entry.Name] != entry {
			unread = append(unread, entry)
		}
	}
	return unread, r.faults["ledger "+folder]
}

func (r *landingRig) record(drop Drop) {
	dir := path.Dir(drop.Path)
	if r.ledger[dir] == nil {
		r.ledger[dir] = map[string]storage.Entry{}
	}
	r.ledger[dir][drop.Name] = drop.Entry
}

// take records drops, and returns their paths along with the text of any errors.
func (r *landingRig) take(drops iter.Seq2[Drop, error]) (got []string) {
	for drop, err := range drops {
		if err != nil {
			got = append(got, err.Error())
			continue
		}
		r.record(drop)
		got = append(got, drop.Path)
	}
	return got
}

func (r *landingRig) scanAfter(wait time.Duration) []string {
	r.now = r.now.Add(wait)
	return r.take(r.landing.Scan(r.unread))
}

// timeToFind scans whenever NextScan says so, until a drop comes.
func (r *landingRig) timeToFind(name string) time.Duration {
	start := r.now
	for !slices.Contains(r.scanAfter(r.landing.NextScan()), name) {
		require.Less(r, r.now.Sub(start), 24*time.Hour, "%s never came", name)
	}
	return r.now.Sub(start)
}
