package buffer

import (
	"bytes"
	"fmt"
	"os"

	bolt "go.etcd.io/bbolt"
	"golang.org/x/sys/unix"
)

// The layout of bbolt's file, version 2.
const (
	pageHeader, elementSize, bucketHeader = 16, 16, 16
	branchPage, leafPage                  = 1, 2
	freelistInMeta                        = pageHeader + 32
)

// checkPages proves that bbolt can follow its pages. bbolt believes every link and length, so a bad
// one can make it loop until memory runs out, or fault where that cannot be caught.
func checkPages(tx *bolt.Tx) error {
	file, err := os.Open(tx.DB().Path())
	if err != nil {
		return err
	}
	defer file.Close()
	data, err := unix.Mmap(int(file.Fd()), 0, int(tx.Size()), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Munmap(data) }()
	return guard(func() error {
		size := tx.DB().Info().PageSize
		w := pageWalk{data, uint64(size), make([]bool, len(data)/size)}
		meta := w.claim(uint64(tx.ID() % 2))
		w.claim(le.Uint64(meta[freelistInMeta:]))
		w.follow(w.claim(uint64(tx.Cursor().Bucket().Root())))
		return nil
	})
}

// A pageWalk panics at damage, as bbolt does. A length that leads out of its page is out of range.
type pageWalk struct {
	data     []byte
	pageSize uint64
	claimed  []bool
}

func cut(b []byte, at, length uint64) []byte { return b[at : at+length : at+length] }

// claim returns a page with its overflow, once.
func (w pageWalk) claim(id uint64) []byte {
	if w.claimed[id] {
		panic(fmt.Sprintf("two links lead to page %d", id))
	}
	w.claimed[id] = true
	overflow := uint64(le.Uint32(w.data[id*w.pageSize+12:]))
	return cut(w.data, id*w.pageSize, (1+overflow)*w.pageSize)
}

// follow walks all that is below a page, and returns its first key.
func (w pageWalk) follow(page []byte) (first []byte) {
	kind, count := le.Uint16(page[8:]), uint64(le.Uint16(page[10:]))
	if kind != leafPage && (kind != branchPage || count == 0) {
		panic("a link leads to a page without records")
	}
	for i := range count {
		element := page[pageHeader+i*elementSize:]
		field := func(n int) uint64 { return uint64(le.Uint32(element[4*n:])) }
		var key []byte
		if kind == branchPage { // the key's place and length, and the page below
			key = cut(element, field(0), field(1))
			// bbolt finds a link by this key when it moves the page, or else keeps the stale link.
			if !bytes.Equal(key, w.follow(w.claim(le.Uint64(element[8:])))) {
				panic("a link does not name the first key of its page")
			}
		} else { // whether the value is a bucket, the key's place and length, and the value's length
			key = cut(element, field(1), field(2))
			if value := cut(element, field(1)+field(2), field(3)); field(0)&1 == 1 {
				w.followBucket(value)
			}
		}
		if i == 0 {
			first = key
		}
	}
	return first
}

// A bucket starts with a link to its page. A small one has none, and holds that page itself.
func (w pageWalk) followBucket(value []byte) {
	if root := le.Uint64(value); root != 0 {
		w.follow(w.claim(root))
	} else {
		w.follow(value[bucketHeader:])
	}
}
