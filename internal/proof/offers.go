package proof

import (
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/spill"
)

// offers are the table's records in one share of a search, by key.
type offers struct {
	// records has each record after a link: the position of the one before with the same key, or 0.
	records []byte
	// latest has the position of each key's last record.
	latest map[schema.Key]int32
}

const linkSize = 4

func (o *offers) load(share *spill.Share) error {
	o.records = o.records[:0]
	clear(o.latest)
	return share.Each(func(bytes []byte) error {
		if r := record(bytes); r.source().inTable() {
			o.records = le.AppendUint32(o.records, uint32(o.latest[r.key()]))
			o.latest[r.key()] = int32(len(o.records))
			o.records = append(o.records, r...)
		}
		return nil
	})
}

// meet reports whether any offer with a need's key meets it.
func (o *offers) meet(need record, meets func(offer, need record) bool) bool {
	for at := o.latest[need.key()]; at > 0; at = int32(le.Uint32(o.records[at-linkSize:])) {
		if meets(o.records[at:], need) {
			return true
		}
	}
	return false
}
