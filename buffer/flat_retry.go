package buffer

import (
	"encoding/binary"

	"github.com/baler/baler/internal/schema"
)

// A flatRetry is one retry as bytes that can be sorted and stored apart from its batch: its key, its
// place, whether it is outdated, and each value after its length plus one, which is 0 for NULL. A retry
// that is known to be beaten ends after its place. Bytes sort by key, and then in the order of reading.
type flatRetry []byte

const (
	flatKeyEnd   = 16
	flatPlaceEnd = 24
)

func appendFlatRetry(dst []byte, key schema.Key, at place, outdated bool, rows *schema.Batch, columns int) []byte {
	dst = be.AppendUint64(be.AppendUint64(dst, key.Hi), key.Lo)
	dst = append(be.AppendUint32(be.AppendUint32(dst, at.segment), at.row), 0)
	if outdated {
		dst[len(dst)-1] = 1
	}
	for column := range columns {
		if v := rows.Column(column); v.Null(int(at.row)) {
			dst = append(dst, 0)
		} else {
			value := v.Value(int(at.row))
			dst = append(binary.AppendUvarint(dst, uint64(len(value)+1)), value...)
		}
	}
	return dst
}

func (f flatRetry) key() schema.Key { return schema.Key{Hi: be.Uint64(f), Lo: be.Uint64(f[8:])} }

func (f flatRetry) place() place {
	return place{be.Uint32(f[flatKeyEnd:]), be.Uint32(f[flatKeyEnd+4:])}
}

func (f flatRetry) withoutRow() flatRetry { return f[:flatPlaceEnd] }

func (f flatRetry) hasRow() bool { return len(f) > flatPlaceEnd }

func (f flatRetry) outdated() bool { return f[flatPlaceEnd] == 1 }

// values yields each column with its value, which is nil for NULL.
func (f flatRetry) values(yield func(column int, value []byte) bool) {
	for column, rest := 0, f[flatPlaceEnd+1:]; len(rest) > 0; column++ {
		length, n := binary.Uvarint(rest)
		var value []byte
		if length > 0 {
			value = rest[n : n+int(length)-1]
		}
		if rest = rest[n+len(value):]; !yield(column, value) {
			return
		}
	}
}

func (f flatRetry) rank(r ranking) rank {
	for column, value := range f.values {
		if column == r.orderBy {
			return rank{value, value != nil, f.outdated()}
		}
	}
	return rank{outdated: f.outdated()}
}

func (f flatRetry) appendTo(rows *schema.Batch) {
	for column, value := range f.values {
		if value == nil {
			rows.Vectors[column].AppendNull()
		} else {
			rows.Vectors[column].Append(value)
		}
	}
	rows.Rows++
}
