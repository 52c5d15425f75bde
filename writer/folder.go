package writer

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/holdings"
	"github.com/baler/baler/internal/lease"
	"github.com/baler/baler/internal/parquet"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/storage/backend"
)

// A Schema is a table's columns, key and partitioning. It comes from an ingest.Decoder.
type Schema = schema.Table

// FolderOptions say what files a Folder writes. The zero value has baler's defaults.
type FolderOptions struct {
	// Size is the number of bytes that a file should have: 200 MB by default, and at least 1000.
	Size int64
	// Compression is snappy, which is the default, zstd, gzip or none.
	Compression string
}

// A Folder is a table that another program than baler writes. Give it to buffer.OpenDedup, which
// calls all its methods but Close. It is for one goroutine at a time.
type Folder struct {
	table *Table
	close func() error
}

// OpenFolder opens or makes the table at a local path or an hdfs:// URL. It takes the table's lock,
// or returns a *LockedError. A table that exists may gain columns at its end, and must otherwise
// have the schema's columns, key and partitioning.
func OpenFolder(location string, def *Schema, o FolderOptions) (*Folder, error) {
	f, err := openFolder(config.Locate(location), def, o)
	if err != nil {
		return nil, fmt.Errorf("open the table %q: %w", location, err)
	}
	return f, nil
}

func openFolder(location string, def *Schema, o FolderOptions) (*Folder, error) {
	defaults := config.NewFeed()
	options := Options{cmp.Or(o.Size, int64(defaults.Flush.Size)), cmp.Or(o.Compression, defaults.Parquet.Compression), defaults.Parquet.Dictionary}
	switch {
	case location == "" || strings.Contains(location, "://") && !strings.HasPrefix(location, "hdfs://"):
		return nil, errors.New("it must be a local path or start with hdfs://")
	case def == nil || def.Layout().Zone == nil:
		return nil, errors.New("the schema must come from an ingest.Decoder")
	case options.Size < 1000:
		return nil, fmt.Errorf("the size is in bytes and must be at least 1000, not %d", o.Size)
	case !parquet.KnownCompression(options.Compression):
		return nil, fmt.Errorf("the compression %q is not one of snappy, zstd, gzip, none", o.Compression)
	}
	fsys, err := backend.Open(location, storage.Options{})
	if err != nil {
		return nil, err
	}
	var table *Table
	if _, err = identify(fsys, *def); err == nil { // a table that is refused is left untouched
		table, err = Open(fsys, programClaim(), options)
	}
	if err != nil {
		return nil, errors.Join(err, fsys.Close())
	}
	f := &Folder{table, sync.OnceValue(func() error { return errors.Join(table.Close(), fsys.Close()) })}
	if def, err = identify(fsys, *def); err == nil { // another writer may have come before the lock was ours
		err = table.Define(def)
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// identify returns a definition with the id of the table that it is to write, which may be new.
func identify(fsys storage.FS, def Schema) (*Schema, error) {
	stored, err := Definition(fsys)
	if errors.Is(err, fs.ErrNotExist) {
		def.ID = rand.Text()
		return &def, nil
	}
	if err != nil {
		return nil, err
	}
	// A Folder keeps no record of what the table holds, so baler would take its changes for losses.
	if records, err := holdings.List(fsys); err != nil || len(records) > 0 {
		return nil, cmp.Or(err, errors.New("the baler command writes it, so no other program may"))
	}
	if !def.Extends(stored) {
		return nil, fmt.Errorf("it has the columns %v, the key %v and partitions like %s from %s; all that may change is to add columns at the end",
			stored.Columns, stored.Key, stored.Layout().Dir(0), cmp.Or(stored.PartitionFrom, "the path"))
	}
	def.ID = stored.ID
	return &def, nil
}

// programClaim takes over at once from an earlier run of this program that has died. Its Host names
// the program too, since baler takes a holder on its own host for dead unless that holds a state of baler's.
func programClaim() Claim {
	host, _ := os.Hostname()
	self := Holder{Host: host + "/" + filepath.Base(os.Args[0]), PID: os.Getpid(), State: "unknown", Since: time.Now()}
	return Claim{Holder: self, Now: time.Now, Dead: func(other Holder) bool {
		return other.Host == self.Host && lease.ProcessIsGone(other.PID)
	}}
}

// Close gives up the table's lock. It may be called more than once.
func (f *Folder) Close() error { return f.close() }
