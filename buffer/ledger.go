package buffer

import (
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
)

// contentMemory is how long content is still known after its last drop has gone, so that a drop
// that was only moved is not read again.
const contentMemory = 7 * 24 * time.Hour

// A Record is what the ledger knows of a drop.
type Record struct {
	Size     int64 `json:"size"`
	Modified int64 `json:"modified"`
	Stamp    int64 `json:"stamp"`
	// Content is a hash of the drop's bytes.
	Content string `json:"content"`
	// Resume is where reading goes on if the drop grows: a line, and the rows and rejects from there on.
	Resume [3]int `json:"resume"`
	// Rejected marks a drop that could not be read at all.
	Rejected bool `json:"rejected,omitempty"`
	// Repeat marks a drop that gave no rows, since its content had been read before.
	Repeat bool `json:"repeat,omitempty"`
	// Landed is the first hour of the drop's folder.
	Landed schema.Hour `json:"landed"`
	// Partitions are those that its rows landed in, in order. Their homes are within the window.
	Partitions []schema.Hour `json:"partitions,omitempty"`
	// Original has, for a Repeat, the Partitions of the drop that gave the rows.
	Original []schema.Hour `json:"original,omitempty"`
	ReadAt   time.Time     `json:"read_at"`
	// Replaced is when other content was last found under the drop's name.
	Replaced time.Time `json:"replaced,omitzero"`
	// Seq is at least that of every segment that holds rows of the drop.
	Seq uint64 `json:"seq"`
}

// Describes reports whether a drop still looks as it did when it was read.
func (r *Record) Describes(e storage.Entry) bool {
	return r.Size == e.Size && r.Modified == e.ModTime.UnixNano() && r.Stamp == e.Stamp
}

type contentRecord struct {
	Orphaned time.Time `json:"orphaned,omitzero"`
	// Withdrawn means that a rebuild took the rows away, so they are read again. The rejects stand.
	Withdrawn bool `json:"withdrawn,omitempty"`
	// Partitions are those of the drop that first had the content.
	Partitions []schema.Hour `json:"partitions,omitempty"`
}

// dropKey keeps a folder's drops together, and apart from its subfolders'.
func dropKey(drop string) []byte { return []byte(path.Dir(drop) + "\x00" + path.Base(drop)) }

func keyDrop(key []byte) string {
	folder, name, _ := strings.Cut(string(key), "\x00")
	return path.Join(folder, name)
}

// Record returns the ledger's record of a drop, or nil.
func (b *Buffer) Record(drop string) (record *Record, err error) {
	err = b.view(func(t *txn) {
		if found := new(Record); t.get(dropBucket, dropKey(drop), found) {
			record = found
		}
	})
	return record, err
}

// Finished returns the drops, read before a time, of which nothing is left in the buffer: each row
// is published, superseded by a published copy, or stored as a reject. A drop that is a reject as a
// whole is never finished, since it is the only copy of its rows.
func (b *Buffer) Finished(before time.Time) (finished map[string]*Record, err error) {
	finished = map[string]*Record{}
	err = b.view(func(t *txn) {
		held := map[string]bool{}
		for _, s := range records[segment](t, segmentBucket, nil) {
			if s.Stage != parked { // its event went with a partition that was removed
				held[s.Content], held[s.Origin.Source], held[s.Origin.Path] = true, true, true
			}
		}
		for key, record := range records[Record](t, dropBucket, nil) {
			drop := keyDrop(key)
			if !held[record.Content] && !held[string(record.Source())] && !held[drop] && !record.Rejected && !record.ReadAt.After(before) {
				finished[drop] = record
			}
		}
	})
	return finished, err
}

// EachRecord visits the ledger, in order of folder and name. visit must not use the buffer.
func (b *Buffer) EachRecord(visit func(drop string, r *Record)) error {
	return b.view(func(t *txn) {
		for key, record := range records[Record](t, dropBucket, nil) {
			visit(keyDrop(key), record)
		}
	})
}

// Forget takes drops that have gone out of the ledger.
func (b *Buffer) Forget(drops []string) error { return b.forever().Forget(drops) }

// Knows reports whether content of this hash has been read.
func (b *Buffer) Knows(content string) (known bool, err error) {
	err = b.view(func(t *txn) {
		var record contentRecord
		known = t.get(contentBucket, []byte(content), &record) && !record.Withdrawn
	})
	return known, err
}

// Prune forgets the drops in folders that are no longer watched, content that no drop has had for
// a week, and the drops of removed partitions that none is left to restore.
func (b *Buffer) Prune(watched func(folder string) bool) error {
	unwatched := map[string]bool{}
	err := b.view(func(t *txn) {
		for key := range t.scan(dropBucket, nil) {
			unwatched[path.Dir(keyDrop(key))] = true
		}
	})
	if err != nil {
		return err
	}
	for _, folder := range slices.Sorted(maps.Keys(unwatched)) { // outside any transaction, since watched may ask a server
		unwatched[folder] = !watched(folder)
	}
	return b.update(func(t *txn) {
		var gone [][]byte
		var landed []schema.Hour
		now, present, ahead := b.Now(), map[string]bool{}, map[string]*Record{}
		for key, record := range records[Record](t, dropBucket, nil) {
			if unwatched[path.Dir(keyDrop(key))] {
				gone = append(gone, key)
				continue
			}
			present[record.Content], landed = true, append(landed, record.Partitions...)
			if record.ReadAt.After(now) { // the clock was wrong, which must not hold up a clean-up
				record.ReadAt, ahead[string(key)] = now, record
			}
		}
		for _, key := range gone {
			t.delete(dropBucket, key)
		}
		for key, record := range ahead {
			t.put(dropBucket, []byte(key), record)
		}
		t.pruneContents(present, now)
		t.pruneReadings(now)
		for _, p := range t.partitions(schema.Always) {
			if p.Removed && p.InDebt && !slices.ContainsFunc(landed, b.def.Around(p.Hour).Has) && t.longUnchanged(p.Hour, now) {
				t.retire(p.Hour)
				for hour := range b.def.Layout().Step() {
					t.delete(sourceBucket, hourKey(p.Hour+hour))
				}
			}
		}
	})
}

// longUnchanged gives whoever removed a partition by mistake the time to put it or its drops back.
func (t *txn) longUnchanged(p schema.Hour, now time.Time) bool {
	return now.Sub(time.UnixMicro(int64(t.readHolding(p).Latest()))).Abs() > contentMemory
}

func (t *txn) pruneContents(present map[string]bool, now time.Time) {
	changed := map[string]*contentRecord{}
	for key, record := range records[contentRecord](t, contentBucket, nil) {
		switch orphaned := !present[string(key)]; {
		case orphaned && record.Orphaned.IsZero():
			record.Orphaned, changed[string(key)] = now, record
		case orphaned && now.Sub(record.Orphaned).Abs() > contentMemory:
			changed[string(key)] = nil
		case !orphaned && !record.Orphaned.IsZero():
			record.Orphaned, changed[string(key)] = time.Time{}, record
		}
	}
	for content, record := range changed {
		if record == nil {
			t.delete(contentBucket, []byte(content))
		} else {
			t.put(contentBucket, []byte(content), record)
		}
	}
}
