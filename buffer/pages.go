package buffer

import (
	"bytes"
	"fmt"
	"os"
	"reflect"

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
func checkPages(tx *bolt.Tx, file *os.File) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.Size() < tx.Size() {
		return damagedPages("the database is cut short")
	}
	data, err := unix.Mmap(int(file.Fd()), 0, int(tx.Size()), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Munmap(data) }()
	mapped := func(address uintptr) bool { return address-reflect.ValueOf(data).Pointer() < uintptr(len(data)) }
	return guard(mapped, func() error {
		size := tx.DB().Info().PageSize
		w := pageWalk{data, uint64(size), make([]bool, len(data)/size)}
		meta, err := w.claim(uint64(tx.ID() % 2))
		if err == nil {
			_, err = w.claim(le.Uint64(meta[freelistInMeta:]))
		}
		if err == nil {
			_, err = w.followLink(uint64(tx.Cursor().Bucket().Root()))
		}
		return err
	})
}

func damagedPages(problem string) error { return fmt.Errorf("%w: %s", ErrDamaged, problem) }

// A pageWalk checks each link and length before it uses it.
type pageWalk struct {
	data     []byte
	pageSize uint64
	claimed  []bool
}

func cut(b []byte, at, length uint64) ([]byte, error) {
	if at+length > uint64(len(b)) {
		return nil, damagedPages("a length leads out of its page")
	}
	return b[at : at+length], nil
}

// claim returns a page with its overflow, once.
func (w pageWalk) claim(id uint64) ([]byte, error) {
	if id >= uint64(len(w.claimed)) {
		return nil, damagedPages("a link leads out of the database")
	}
	if w.claimed[id] {
		return nil, damagedPages("two links lead to one page")
	}
	w.claimed[id] = true
	overflow := uint64(le.Uint32(w.data[id*w.pageSize+12:]))
	return cut(w.data, id*w.pageSize, (1+overflow)*w.pageSize)
}

func (w pageWalk) followLink(id uint64) (first []byte, err error) {
	page, err := w.claim(id)
	if err != nil {
		return nil, err
	}
	return w.follow(page)
}

// follow walks all that is below a page, and returns its first key.
func (w pageWalk) follow(page []byte) (first []byte, err error) {
	if len(page) < pageHeader {
		return nil, damagedPages("a page is shorter than its header")
	}
	kind, count := le.Uint16(page[8:]), uint64(le.Uint16(page[10:]))
	followElement := w.followLeaf
	if kind == branchPage && count > 0 {
		followElement = w.followBranch
	} else if kind != leafPage {
		return nil, damagedPages("a link leads to a page without records")
	}
	if _, err := cut(page, pageHeader, count*elementSize); err != nil {
		return nil, err
	}
	for i := range count {
		key, err := followElement(page[pageHeader+i*elementSize:])
		if err != nil {
			return nil, err
		}
		if i == 0 {
			first = key
		}
	}
	return first, nil
}

func field(element []byte, n int) uint64 { return uint64(le.Uint32(element[4*n:])) }

// A branch's element has its key's place and length, and a link to the page below.
func (w pageWalk) followBranch(element []byte) (key []byte, err error) {
	if key, err = cut(element, field(element, 0), field(element, 1)); err != nil {
		return nil, err
	}
	// bbolt finds a link by this key when it moves the page, or else keeps the stale link.
	first, err := w.followLink(le.Uint64(element[8:]))
	if err == nil && !bytes.Equal(key, first) {
		err = damagedPages("a link does not name the first key of its page")
	}
	return key, err
}

// A leaf's element has whether its value is a bucket, its key's place and length, and its value's length.
func (w pageWalk) followLeaf(element []byte) (key []byte, err error) {
	keyLength := field(element, 2)
	record, err := cut(element, field(element, 1), keyLength+field(element, 3))
	if err != nil {
		return nil, err
	}
	if field(element, 0)&1 == 1 {
		err = w.followBucket(record[keyLength:])
	}
	return record[:keyLength], err
}

// A bucket starts with a link to its page. A small one has none, and holds that page itself.
func (w pageWalk) followBucket(value []byte) (err error) {
	if len(value) < bucketHeader {
		return damagedPages("a bucket is shorter than its header")
	}
	if root := le.Uint64(value); root != 0 {
		_, err = w.followLink(root)
	} else {
		_, err = w.follow(value[bucketHeader:])
	}
	return err
}
