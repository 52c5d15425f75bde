package main

import (
	"io"
	"math"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/storage/backend"
	"github.com/baler/baler/internal/storage/local"
	"github.com/baler/baler/internal/testing/s3test"
)

// latencyOnS3 replays from S3 to S3. The store and the proxy share baler's cores.
func latencyOnS3(dir string) {
	s, _ := standardFeed(dir, 4)
	store, folder := must(s3test.Start(s3test.Versity)), s3test.TempDir()
	objects, _ := storage.ObjectsOf(must(backend.Open(folder, store.Options())))
	defer func() { check(objects.RemoveAll(".")) }()
	eachFile(s.landing, func(name string, _ int64) {
		name = strings.TrimPrefix(name, dir+"/")
		copyFile(objects, name, local.Dir(dir), name)
	})
	prompt, slow := newDelayer(store, 0), newDelayer(store, 50*time.Millisecond)
	defer prompt.Close()
	defer slow.Close()

	ways := []struct {
		name  string
		store s3test.Store
		runs  []usage
	}{{name: "no proxy", store: store}, {name: "a proxy that adds nothing", store: prompt.store()}, {name: "a proxy that adds 50 ms", store: slow.store()}}
	for range *rounds {
		for i, way := range ways {
			s.clear()
			check(objects.RemoveAll("table"))
			syscall.Sync()
			replay := s.command("replay", folder+"/landing", folder+"/table")
			ways[i].runs = append(way.runs, start(append([]string{"env", "AWS_ENDPOINT_URL=" + string(way.store)}, replay...)...).wait())
			s.fetchTable(objects)
			s.verify("first")
		}
	}
	for _, way := range ways {
		figure(way.name, "%.1f s, %s times no proxy; %.0f MB RSS",
			median(way.runs, wall), ratiosOf(way.runs, ways[0].runs, wall), median(way.runs, resident))
	}
	figure("requests", "%d", slow.requests.Load()/int64(*rounds))
}

// fetchTable puts the data files of a table on S3 in the site's own, all of which are live after one replay.
func (s site) fetchTable(objects storage.Objects) {
	for folder, entries := range must(objects.ListBelow("table/data", math.MaxInt32)) {
		to := filepath.Join(s.table, strings.TrimPrefix(folder, "table/data"))
		check(os.MkdirAll(to, 0o777))
		for _, entry := range entries {
			if !entry.Dir {
				copyFile(local.Dir(to), entry.Name, objects, path.Join(folder, entry.Name))
			}
		}
	}
}

func copyFile(to storage.FS, name string, from storage.FS, source string) {
	file := must(from.Open(source))
	defer file.Close()
	check(storage.WriteFile(to, name, func(w io.Writer) error { return storage.Pour(w, file, 0, file.Size()) }))
}
