package buffer

import (
	"bytes"
	"iter"

	"github.com/baler/baler/internal/schema"
)

// The seen-index holds each partition's keys in sorted runs, cut into blocks of one bbolt value
// each: two checksums, the keys' upper halves, then their lower halves. A lookup reads every upper
// half in the window once, in order, and a lower half only where an upper one matches.
const (
	blockKeys   = 16380 // so that a block nearly fills whole pages
	blockHeader = 8
)

// A run is sorted keys, as blocks.
type run struct {
	blocks [][]byte
	open   []schema.Key
}

func (r *run) add(key schema.Key) {
	if r.open = append(r.open, key); len(r.open) == blockKeys {
		r.cut()
	}
}

func (r *run) cut() {
	if len(r.open) == 0 {
		return
	}
	block := make([]byte, blockHeader+16*len(r.open))
	upper, lower := halves(block)
	for i, key := range r.open {
		le.PutUint64(upper[8*i:], key.Hi)
		le.PutUint64(lower[8*i:], key.Lo)
	}
	r.blocks, r.open = append(r.blocks, block), r.open[:0]
}

func halves(block []byte) (upper, lower []byte) {
	middle := blockHeader + (len(block)-blockHeader)/2
	return block[blockHeader:middle], block[middle:]
}

func upperIsSound(key, block []byte) bool {
	upper, _ := halves(block)
	fetchWhole(upper)
	return le.Uint32(block) == checksum(key, upper)
}

func lowerIsSound(key, block []byte) bool {
	_, lower := halves(block)
	fetchWhole(lower)
	return le.Uint32(block[4:]) == checksum(key, lower)
}

func (t *txn) addRun(p schema.Hour, r *run) {
	r.cut()
	t.bucket(indexBucket).FillPercent = 1
	for _, block := range r.blocks {
		t.header.Seq++
		key := be.AppendUint64(hourKey(p), t.header.Seq)
		upper, lower := halves(block)
		le.PutUint32(block, checksum(key, upper))
		le.PutUint32(block[4:], checksum(key, lower))
		t.replace(indexBucket, key, block)
	}
}

// addIndexed adds a run to a partition whose other keys are all in the index.
func (t *txn) addIndexed(h schema.Hour, r *run) {
	t.addRun(h, r)
	p := t.partition(h)
	p.Indexed = true
	t.putPartition(p)
}

func (t *txn) dropIndex(h schema.Hour) {
	t.deleteAll(indexBucket, hourKey(h))
	if p := t.partition(h); p.Indexed {
		p.Indexed = false
		t.putPartition(p)
	}
}

// keepLostKeys keeps a partition's index beside the real one, so that the partition stays the home
// of the events that it has lost.
func (t *txn) keepLostKeys(h schema.Hour) {
	for key, block := range t.scan(indexBucket, hourKey(h)) {
		t.replace(lostBucket, bytes.Clone(key), bytes.Clone(block))
	}
}

// A hit says that the key of a keySet's entry has a home.
type hit struct {
	entry int32
	home  schema.Hour
}

// lookUp appends the keys of a set that a partition has, in the index or among its lost keys. Of a block that
// is in short, it reads only the upper halves that are listed there.
func (t *txn) lookUp(hits []hit, bucket string, p schema.Hour, set *keySet, short map[string]shortBlock) []hit {
	for key, block := range t.scan(bucket, hourKey(p)) {
		upper, lower := halves(block)
		listed, isListed := short[string(key)]
		sound, before := isListed || upperIsSound(key, block), len(hits)
		if isListed {
			upper = listed.upper
		}
		matched := false
		for i := set.next(upper, 0); i < len(upper); i = set.next(upper, i+8) {
			if hi, place := le.Uint64(upper[i:]), i; set.firstWith(hi) >= 0 {
				if matched = true; isListed {
					place = 8 * int(listed.places[i/8])
				}
				if at := set.find(schema.Key{Hi: hi, Lo: le.Uint64(lower[place:])}); at >= 0 {
					hits = append(hits, hit{int32(at), p})
				}
			}
		}
		if !sound || matched && !lowerIsSound(key, block) {
			t.damaged("the index of %s is not what was written", p)
			return hits[:before]
		}
	}
	return hits
}

// PublishedKeys yields the keys in a partition's files, some at a time.
type PublishedKeys func(p *Partition) iter.Seq2[[]schema.Key, error]

// reload indexes a partition from its files. It has no buffered events, or it would be indexed.
func (b *Buffer) reload(p *Partition, published PublishedKeys, set *keySet) error {
	if err := b.update(func(t *txn) { t.dropIndex(p.Hour) }); err != nil {
		return err
	}
	var held []schema.Key
	store := func(last bool) error {
		var r run
		set.build(held, nil)
		for _, e := range set.entries {
			r.add(e.Key)
		}
		held = held[:0]
		return b.update(func(t *txn) {
			t.addRun(p.Hour, &r)
			stored := t.partition(p.Hour)
			stored.Indexed = last
			t.putPartition(stored)
		})
	}
	for keys, err := range published(p) {
		if err == nil && len(held)+len(keys) > RouteRows {
			err = store(false)
		}
		if err != nil {
			return err
		}
		held = append(held, keys...)
	}
	return store(true)
}

// expire drops the runs that no lookup is likely to need. Kept are the windows in use, the window
// of the newest partition, to which a backfill returns, and partitions with buffered events or
// with no files, whose keys could not be loaded again.
func (t *txn) expire(def *schema.Table, inUse func(schema.Hour) bool, present schema.Hour) {
	var indexed []schema.Hour
	newest := schema.Always.From
	c := t.bucket(indexBucket).Cursor()
	for key, _ := c.First(); key != nil; key, _ = c.Seek(hourKey(keyHour(key) + 1)) {
		if indexed = append(indexed, keyHour(key)); keyHour(key) <= present {
			newest = keyHour(key)
		}
	}
	for _, p := range indexed {
		if !inUse(p) && !def.Around(newest).Has(p) && t.backlog(p).New == 0 && len(t.partition(p).Files) > 0 {
			t.dropIndex(p)
		}
	}
}
