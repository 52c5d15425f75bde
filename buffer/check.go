package buffer

// weight is what a value adds to its bucket's digest. Every value starts with a checksum of itself.
func weight(key, value []byte) uint64 {
	if len(value) < 4 {
		return 0
	}
	return uint64(len(value))<<32 | uint64(checksum(key, value[:4]))
}

// replace is the only way to change a bucket. A nil value deletes.
func (t *txn) replace(name string, key, value []byte) {
	bucket := t.bucket(name)
	if name != headerBucket {
		t.header.Digests[name] += weight(key, value) - weight(key, bucket.Get(key))
	}
	if name == partitionBucket || name == holdingBucket || name == dropBucket || name == segmentBucket {
		bucket.FillPercent = 0.95 // these mostly get their keys in order
	}
	if value == nil {
		t.fail(bucket.Delete(key))
	} else {
		t.fail(bucket.Put(key, value))
	}
}

// checkDigests finds what the checksum of a record cannot: bbolt's pages have none, and damage
// there can hide a record, or bring a deleted one back.
func (t *txn) checkDigests(buckets ...string) {
	for _, bucket := range buckets {
		var digest uint64
		for key, value := range t.scan(bucket, nil) {
			digest += weight(key, value)
		}
		if bucket != headerBucket && digest != t.header.Digests[bucket] {
			t.damaged("the records in %s are not those that were written", bucket)
		}
	}
}

// check reads all but the keys in the index.
func (t *txn) check() {
	t.checkDigests(buckets...)
	for _, bucket := range buckets {
		for key := range t.scan(bucket, nil) {
			if value := t.bucket(bucket).Get(key); value == nil || bucket != indexBucket && bucket != lostBucket {
				t.decode(bucket, key, value, nil)
			}
		}
	}
	// bbolt's own check runs where a memory fault cannot be caught, so it comes last.
	if t.err == nil {
		for err := range t.tx.Check() {
			t.damaged("%v", err)
		}
	}
}
