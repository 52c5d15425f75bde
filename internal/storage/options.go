package storage

import (
	"io/fs"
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
	// Observe may be nil.
	Observe Observer
}

// An Observer is told the outcome of every call, from any goroutine. The ops are list, stat, open,
// create, commit, mkdir, rename, remove, sync and touch.
type Observer func(op string, err error)
