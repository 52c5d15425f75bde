package buffer

import (
	"bytes"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/baler/baler/internal/storage"
)

// Unread takes all of a folder's drops, and returns those that are new or changed. It forgets
// those that have gone.
func (b *Buffer) Unread(folder string, drops []storage.Entry) (unread []storage.Entry, err error) {
	return b.forever().Unread(folder, drops)
}

// Unread is Buffer.Unread for a listing that was made after the moment. It does not forget a drop
// that was read since, which may be newer than the listing.
func (m Moment) Unread(folder string, drops []storage.Entry) (unread []storage.Entry, err error) {
	b := m.buffer
	prefix := folderPrefix(folder)
	byName := func(a, b storage.Entry) int { return strings.Compare(a.Name, b.Name) }
	if !slices.IsSortedFunc(drops, byName) {
		drops = slices.SortedFunc(slices.Values(drops), byName)
	}
	var gone [][]byte
	err = b.view(func(t *txn) {
		for key, value := range t.scan(dropBucket, []byte(prefix)) {
			name := key[len(prefix):]
			for len(drops) > 0 && drops[0].Name < string(name) {
				unread, drops = append(unread, drops[0]), drops[1:]
			}
			if len(drops) == 0 || drops[0].Name != string(name) {
				if record := new(Record); t.decode(dropBucket, key, value, record) && m.Has(record) {
					gone = append(gone, bytes.Clone(key))
				}
				continue
			}
			if !t.describes(key, value, drops[0]) {
				unread = append(unread, drops[0])
			}
			drops = drops[1:]
		}
	})
	unread = append(unread, drops...)
	if err != nil || len(gone) == 0 {
		return unread, err
	}
	return unread, b.update(func(t *txn) {
		for _, key := range gone {
			t.delete(dropBucket, key)
		}
	})
}

// UnreadAmong takes some of a folder's drops, and returns those that are new or changed. It forgets
// none, and its cost does not grow with the folder.
func (b *Buffer) UnreadAmong(folder string, drops []storage.Entry) (unread []storage.Entry, err error) {
	err = b.view(func(t *txn) {
		for _, drop := range drops {
			var record Record
			if !t.get(dropBucket, []byte(folderPrefix(folder)+drop.Name), &record) || !record.Describes(drop) {
				unread = append(unread, drop)
			}
		}
	})
	return unread, err
}

func folderPrefix(folder string) string { return path.Clean(folder) + "\x00" }

// describes is Record.Describes on a stored record. That of an unchanged drop is known by how its
// text starts, and is not decoded.
func (t *txn) describes(key, value []byte, drop storage.Entry) bool {
	start := make([]byte, 0, 96)
	start = strconv.AppendInt(append(start, `{"size":`...), drop.Size, 10)
	start = strconv.AppendInt(append(start, `,"modified":`...), drop.ModTime.UnixNano(), 10)
	start = strconv.AppendInt(append(start, `,"stamp":`...), drop.Stamp, 10)
	if t.decode(dropBucket, key, value, nil) && bytes.HasPrefix(value[4:], append(start, ',')) {
		return true
	}
	var record Record
	return t.decode(dropBucket, key, value, &record) && record.Describes(drop)
}
