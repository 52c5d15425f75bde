package parquet

import (
	"encoding/binary"
	"errors"
	"slices"

	parquetgo "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/format"
)

var errFewValues = errors.New("a page has too few values")

// decodeValues returns n values, in the memory of earlier ones.
func (c *Column) decodeValues(room [][]byte, encoding format.Encoding, data []byte, n int) ([][]byte, error) {
	if n == 0 {
		return room[:0], nil
	}
	if n < 0 || n > maxPageCells || encoding == format.Plain && n > 8*len(data) {
		return nil, errFewValues
	}
	values := slices.Grow(room[:0], n)[:n]
	switch {
	case encoding == plainDictionary || encoding == format.RLEDictionary:
		codes, err := new(rle.DictionaryEncoding).DecodeInt32(make([]int32, 0, n+8), data)
		if len(codes) < n {
			return nil, errors.Join(errFewValues, err)
		}
		for i, code := range codes[:n] {
			if code < 0 || int(code) >= len(c.dictionary) {
				return nil, errors.New("a value is not in the dictionary")
			}
			values[i] = c.dictionary[code]
		}
	case c.Type.V == format.ByteArray && encoding == format.Plain:
		for i := range values {
			if values[i], data = cutPrefixed(data); values[i] == nil {
				return nil, errFewValues
			}
		}
	case c.Type.V == format.ByteArray:
		flat, offsets, err := parquetgo.LookupEncoding(encoding).DecodeByteArray(nil, data, nil)
		if err != nil || len(offsets) <= n || !slices.IsSorted(offsets) || int(offsets[n]) > len(flat) {
			return nil, errors.Join(errFewValues, err)
		}
		flat = append(flat, 0) // so that an empty string is not nil
		for i := range values {
			values[i] = flat[offsets[i]:offsets[i+1]]
		}
	default:
		flat, err := c.decodeFixed(encoding, data, n)
		width := c.Width()
		if err != nil || width <= 0 || len(flat) < n*width {
			return nil, errors.Join(errFewValues, err)
		}
		for i := range values {
			values[i] = flat[i*width : (i+1)*width]
		}
	}
	return values, nil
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
