package buffer

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"iter"
	"maps"
	"time"

	"github.com/go-json-experiment/json"
	bolt "go.etcd.io/bbolt"

	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/versioned"
)

const (
	headerBucket    = "header"
	dropBucket      = "drops"
	contentBucket   = "contents"
	sourceBucket    = "sources"
	segmentBucket   = "segments"
	spoolBucket     = "spools"
	backlogBucket   = "backlog"
	partitionBucket = "partitions"
	indexBucket     = "index"
	lostBucket      = "lost"
	holdingBucket   = "holdings"
	dayBucket       = "days"
	readingBucket   = "readings"
	rejectBucket    = "rejects"
)

var (
	buckets = []string{
		headerBucket, dropBucket, contentBucket, sourceBucket, segmentBucket, spoolBucket, backlogBucket, partitionBucket, indexBucket,
		lostBucket, holdingBucket, dayBucket, readingBucket, rejectBucket,
	}
	headerKey = []byte("header")

	le, be     = binary.LittleEndian, binary.BigEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

// A txn is a transaction over records: mostly JSON, after a checksum, which bbolt's values lack. Its first
// error sticks, and rolls it back.
type txn struct {
	tx     *bolt.Tx
	header header
	err    error
	// What the transaction's segments change, written once at its end.
	backlogs map[schema.Hour]*Backlog
	spools   map[string]*spoolRecord
	holdings map[schema.Hour]*openHolding
	now      func() time.Time
	// changed are the partitions that it has written.
	changed []schema.Hour
	// resident counts the bytes that it has scanned since the last unmap.
	resident int
}

func (b *Buffer) begin(tx *bolt.Tx) *txn {
	t := &txn{tx: tx, backlogs: map[schema.Hour]*Backlog{}, spools: map[string]*spoolRecord{}, holdings: map[schema.Hour]*openHolding{}}
	found := b.lastHeader.read(t)
	if err := versioned.Check(t.header.Version, formatVersion); err != nil {
		t.err = fmt.Errorf("the state's %w", err)
	} else if !found {
		t.damaged("it has no header")
	}
	return t
}

func (b *Buffer) view(read func(*txn)) error {
	return guard(b.maps, func() error {
		return b.db.View(func(tx *bolt.Tx) error {
			t := b.begin(tx)
			if t.err == nil {
				read(t)
			}
			return t.err
		})
	})
}

// update is durable when it returns. Spool files that it left unused are then removed.
func (b *Buffer) update(change func(*txn)) error {
	var unused []string
	var changed []schema.Hour
	defer func() { b.unsettled.suspect(changed) }()
	commit := func() error {
		return b.db.Update(func(tx *bolt.Tx) error {
			t := b.begin(tx)
			if t.err == nil {
				t.now, t.header.Digests = b.Now, maps.Clone(t.header.Digests)
				change(t)
				t.storeHoldings()
				t.storeBacklogs()
				unused, changed = t.storeSpools(), t.changed
				t.put(headerBucket, headerKey, t.header)
				t.unmap()
			}
			return t.err
		})
	}
	err := guard(b.maps, func() error {
		if b.Intercept != nil {
			return b.Intercept(commit)
		}
		return commit()
	})
	if err != nil {
		return fmt.Errorf("%w in %s: %w", ErrCommit, b.FS, err)
	}
	return b.removeSpools(unused)
}

func (t *txn) fail(err error) {
	if t.err == nil {
		t.err = err
	}
}

func (t *txn) damaged(format string, args ...any) {
	t.fail(fmt.Errorf("%w: %s", ErrDamaged, fmt.Sprintf(format, args...)))
}

func (t *txn) bucket(name string) *bolt.Bucket { return t.tx.Bucket([]byte(name)) }

func checksum(parts ...[]byte) (sum uint32) {
	for _, part := range parts {
		sum = crc32.Update(sum, castagnoli, part)
	}
	return sum
}

func (t *txn) put(bucket string, key []byte, record any) {
	text, err := json.Marshal(record, versioned.JSON)
	t.fail(err)
	t.putBytes(bucket, key, text)
}

func (t *txn) putBytes(bucket string, key, value []byte) {
	t.replace(bucket, key, append(le.AppendUint32(nil, checksum(key, value)), value...))
}

// getBytes returns what putBytes was given, or nil. The bytes are valid only in the transaction.
func (t *txn) getBytes(bucket string, key []byte) []byte {
	if value := t.value(bucket, key); value != nil && t.decode(bucket, key, value, nil) {
		return value[4:]
	}
	return nil
}

// value takes a bucket that a state of version 1 lacks for an empty one, as scan does.
func (t *txn) value(bucket string, key []byte) []byte {
	if b := t.bucket(bucket); b != nil {
		return b.Get(key)
	}
	return nil
}

func (t *txn) get(bucket string, key []byte, record any) (found bool) {
	value := t.value(bucket, key)
	return value != nil && t.decode(bucket, key, value, record)
}

func (t *txn) delete(bucket string, key []byte) { t.replace(bucket, key, nil) }

// decode only checks the value if record is nil.
func (t *txn) decode(bucket string, key, value []byte, record any) bool {
	if len(value) < 4 || le.Uint32(value) != checksum(key, value[4:]) || record != nil && !unmarshal(value[4:], record) {
		t.damaged("a record in %s is not what was written", bucket)
	}
	return t.err == nil
}

func unmarshal(stored []byte, record any) (sound bool) {
	if s, isSegment := record.(*segment); isSegment && len(stored) > 0 && stored[0] == shortForm {
		return s.readShort(stored)
	}
	return json.Unmarshal(stored, record, versioned.JSON) == nil
}

// scan yields the keys that have a prefix, in order, with their values. The bucket must not change meanwhile.
func (t *txn) scan(bucket string, prefix []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		if t.bucket(bucket) == nil {
			return
		}
		c := t.bucket(bucket).Cursor()
		for key, value := c.Seek(prefix); key != nil && bytes.HasPrefix(key, prefix); key, value = c.Next() {
			if t.err != nil || !yield(key, value) {
				return
			}
			t.scanned(len(value))
		}
	}
}

// records is scan, decoded.
func records[T any](t *txn, bucket string, prefix []byte) iter.Seq2[[]byte, *T] {
	return func(yield func([]byte, *T) bool) {
		for key, value := range t.scan(bucket, prefix) {
			if record := new(T); !t.decode(bucket, key, value, record) || !yield(bytes.Clone(key), record) {
				return
			}
		}
	}
}

func (t *txn) deleteAll(bucket string, prefix []byte) {
	var keys [][]byte
	for key := range t.scan(bucket, prefix) {
		keys = append(keys, bytes.Clone(key))
	}
	for _, key := range keys {
		t.delete(bucket, key)
	}
}

// hourKey sorts as the hours do.
func hourKey(h schema.Hour) []byte { return be.AppendUint32(nil, uint32(h)^1<<31) }

func keyHour(key []byte) schema.Hour { return schema.Hour(be.Uint32(key) ^ 1<<31) }
