package buffer

import (
	"os"
	"reflect"

	"golang.org/x/sys/unix"
)

const (
	// residentBytes is how much of the database a transaction scans before it calls unmap.
	residentBytes = 8 << 20
	// A short record counts as leastMapped, since pages are scattered and the system maps their neighbours too.
	leastMapped = 32 << 10
)

// scanned keeps a long scan from filling the process's memory with the database.
func (t *txn) scanned(size int) {
	if t.resident += max(size, leastMapped); t.resident >= residentBytes {
		t.unmap()
	}
}

// fetchWhole has a value read from disk in one piece, if it is not in the page cache. bbolt would have it read a page at a time.
func fetchWhole(value []byte) {
	if skip := -int(reflect.ValueOf(value).Pointer()) & (os.Getpagesize() - 1); skip < len(value) {
		_ = unix.Madvise(value[skip:], unix.MADV_WILLNEED)
	}
}

// unmap takes bbolt's map of the file out of the process's resident memory. The pages stay in the page cache,
// and come back when any transaction reads them. bbolt does not move the map while a transaction is open.
func (t *txn) unmap() {
	// bbolt does not export the map's length. A guess could be too long, and would then clear other memory.
	if mapped := reflect.ValueOf(t.tx.DB()).Elem().FieldByName("dataref"); mapped.Kind() == reflect.Slice {
		_ = unix.Madvise(mapped.Bytes(), unix.MADV_DONTNEED)
	}
	t.resident = 0
}
