package storage

import (
	"io/fs"
	"strings"
	"time"
)

// DefaultTimeout applies where Options names none.
const DefaultTimeout = 30 * time.Second

// Options say how files are made and how a cluster is reached. The zero value is usable.
type Options struct {
	// Mode is the permission of new files; new folders can also be entered by whoever may read.
	// Zero leaves it to the folder's default ACL, or else to the umask.
	Mode fs.FileMode
	// Group owns new files and folders, if it is set.
	Group string
	// Timeout is how long an HDFS server may stay silent.
	Timeout time.Duration
	// Principal and Keytab log in to a cluster that asks for Kerberos, as kerberos.Client does.
	Principal, Keytab string
	// TempDir holds a file for HDFS until Commit. The default is the system's.
	TempDir string
	// Observe is told the outcome of every call, from any goroutine. The ops are list, stat, open,
	// create, commit, mkdir, rename, remove, sync and touch.
	Observe func(op string, err error)
}

// Open returns the tree at a local path or an hdfs:// URL. It reads Hadoop's configuration if need
// be, but touches neither the tree nor the network, so it succeeds during an outage.
func Open(location string, o Options) (fsys FS, err error) {
	if !strings.HasPrefix(location, scheme) {
		fsys = Local{Root: location, mode: o.Mode, group: o.Group}
	} else if fsys, err = openHDFS(location, o); err != nil {
		return nil, err
	}
	if o.Observe != nil {
		fsys = observe(fsys, o.Observe)
	}
	return fsys, nil
}

// folderMode lets whoever may read a file enter its folder.
func folderMode(file fs.FileMode) fs.FileMode { return file | file&0o444>>2 }
