package buffer

// weight is what a value adds to the header's digest. Every value starts with a checksum of itself.
func weight(bucket string, key, value []byte) uint64 {
	if bucket == headerBucket || len(value) < 4 {
		return 0
	}
	return uint64(len(value))<<32 | uint64(checksum([]byte(bucket), key, value[:4]))
}

// check finds what the checksum of a record cannot: bbolt's pages have none, and damage there can
// hide a record, or free a page that is in use.
func (t *txn) check() {
	var digest uint64
	for _, bucket := range buckets {
		for key, value := range t.scan(bucket, nil) {
			if digest += weight(bucket, key, t.bucket(bucket).Get(key)); bucket != indexBucket {
				t.decode(bucket, key, value, nil)
			}
		}
	}
	if digest != t.header.Digest {
		t.damaged("records are missing")
	}
	// bbolt's own check believes a page's length, and runs where a memory fault cannot be caught.
	// So it comes last.
	pages := int(t.tx.Size()) / t.tx.DB().Info().PageSize
	for id := 2; id < pages && t.err == nil; id++ {
		if page, _ := t.tx.Page(id); page.Type != "free" {
			if id += page.OverflowCount; id >= pages {
				t.damaged("page %d ends beyond the file", page.ID)
			}
		}
	}
	if t.err == nil {
		for err := range t.tx.Check() {
			t.damaged("%v", err)
		}
	}
}
