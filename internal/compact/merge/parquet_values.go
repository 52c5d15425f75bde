package merge

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/format"
)

var errFewValues = errors.New("a page has too few values")

// width is the size of a value, or 0 if that varies. A boolean is held as a byte.
func (l leaf) width() int {
	switch l.Type.V {
	case format.Boolean:
		return 1
	case format.Int32, format.Float:
		return 4
	case format.Int64, format.Double:
		return 8
	case format.Int96:
		return 12
	case format.FixedLenByteArray:
		return int(l.TypeLength.V)
	default:
		return 0
	}
}

// decodeValues returns n values as PLAIN has them, without a string's length.
func (r *chunkReader) decodeValues(encoding format.Encoding, data []byte, n int) ([][]byte, error) {
	if n == 0 {
		return nil, nil
	}
	if n > maxPageCells {
		return nil, errFewValues
	}
	values := make([][]byte, n)
	data = slices.Clip(data) // so that a wrong length cannot reach past it
	switch {
	case encoding == plainDictionary || encoding == format.RLEDictionary:
		codes, err := new(rle.DictionaryEncoding).DecodeInt32(nil, data)
		if len(codes) < n {
			return nil, errors.Join(errFewValues, err)
		}
		for i := range values {
			values[i] = r.dictionary[codes[i]]
		}
	case r.Type.V == format.ByteArray && encoding == format.Plain:
		for i := range values {
			values[i], data = cutPrefixed(data)
		}
	case r.Type.V == format.ByteArray:
		flat, offsets, err := parquet.LookupEncoding(encoding).DecodeByteArray(nil, data, nil)
		if err != nil {
			return nil, err
		}
		flat = append(flat, 0) // so that an empty string is not nil
		for i := range values {
			values[i] = flat[offsets[i]:offsets[i+1]]
		}
	default:
		flat, err := r.decodeFixed(encoding, data, n)
		width := r.width()
		if err != nil || len(flat) < n*width {
			return nil, errors.Join(errFewValues, err)
		}
		for i := range values {
			values[i] = flat[i*width : (i+1)*width]
		}
	}
	return values, nil
}

func (r *chunkReader) decodeFixed(encoding format.Encoding, data []byte, n int) ([]byte, error) {
	decoder := parquet.LookupEncoding(encoding)
	switch t := r.Type.V; {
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
		return decoder.DecodeFixedLenByteArray(nil, data, r.width())
	}
}

func flatten[T any](numbers []T, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	return binary.Append(nil, le, numbers)
}
