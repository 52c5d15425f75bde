package parquet

import (
	"encoding/binary"
	"errors"
	"slices"

	parquetgo "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/format"
)

// values are those of a page, in one of four forms. They are known to be as many as the page needs.
type values struct {
	// codes are positions in the dictionary.
	codes      []int32
	dictionary [][]byte
	// flat has the values end to end: of one width, or between offsets, or else each after its length.
	flat    []byte
	width   int
	offsets []uint32
}

func (v *values) next() (value []byte) {
	switch {
	case v.dictionary != nil:
		value, v.codes = v.dictionary[v.codes[0]], v.codes[1:]
	case v.width > 0:
		value, v.flat = v.flat[:v.width], v.flat[v.width:]
	case v.offsets != nil:
		value, v.offsets = v.flat[v.offsets[0]:v.offsets[1]], v.offsets[1:]
	default:
		value, v.flat = cutPrefixed(v.flat)
	}
	return value
}

// decodeValues checks that some bytes hold n values.
func (c *Column) decodeValues(encoding format.Encoding, data []byte, n int) (v values, err error) {
	enough := false
	switch {
	case n == 0:
		return v, nil
	case n < 0 || n > maxPageCells || encoding == format.Plain && n > 8*len(data):
	case encoding == plainDictionary || encoding == format.RLEDictionary:
		c.codes, _ = new(rle.DictionaryEncoding).DecodeInt32(c.codes, data) // what follows the n codes may be padding
		v.codes, v.dictionary = c.codes, c.dictionary
		enough = len(v.codes) >= n && slices.Min(v.codes[:n]) >= 0 && int(slices.Max(v.codes[:n])) < len(v.dictionary)
	case c.Type.V == format.ByteArray && encoding == format.Plain:
		v.flat, enough = data, countPlain(data, 0) >= n
	case c.Type.V == format.ByteArray:
		v.flat, v.offsets, err = parquetgo.LookupEncoding(encoding).DecodeByteArray(nil, data, nil)
		enough = len(v.offsets) > n && slices.IsSorted(v.offsets) && int(v.offsets[n]) <= len(v.flat)
		v.flat = append(v.flat, 0) // so that an empty string is not nil
	default:
		v.width = c.Width()
		v.flat, err = c.decodeFixed(encoding, data, n)
		enough = v.width > 0 && len(v.flat) >= n*v.width
	}
	if err == nil && !enough {
		err = errors.New("a page has too few values, or some that are not in its dictionary")
	}
	return v, err
}

// countPlain counts the whole values of a width, which is 0 for strings.
func countPlain(values []byte, width int) (n int) {
	if width > 0 {
		return len(values) / width
	}
	for value, rest := cutPrefixed(values); value != nil; value, rest = cutPrefixed(rest) {
		n++
	}
	return n
}

func (c *Column) decodeFixed(encoding format.Encoding, data []byte, n int) ([]byte, error) {
	decoder := parquetgo.LookupEncoding(encoding)
	switch t := c.Type.V; {
	case t == format.Boolean && encoding == format.RLE:
		runs, _ := cutPrefixed(data)
		return decodeLevels(runs, 1, n)
	case t == format.Boolean && encoding == format.Plain:
		flat := make([]byte, n)
		for i := range flat {
			flat[i] = data[i/8] >> (i % 8) & 1
		}
		return flat, nil
	case encoding == format.Plain:
		return data, nil
	case t == format.Int32:
		return flatten(decoder.DecodeInt32(nil, data))
	case t == format.Int64:
		return flatten(decoder.DecodeInt64(nil, data))
	case t == format.Float:
		return flatten(decoder.DecodeFloat(nil, data))
	case t == format.Double:
		return flatten(decoder.DecodeDouble(nil, data))
	default:
		return decoder.DecodeFixedLenByteArray(nil, data, c.Width())
	}
}

func flatten[T any](numbers []T, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	return binary.Append(nil, le, numbers)
}
