package parquet

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/parquet-go/parquet-go/compress"
)

const (
	// sampleBytes from a page's start, middle and end show how well the library would do.
	sampleBytes = 6 << 10
	// shortValue is the most that a string may take with its length. Snappy has a one-byte tag for so many literal bytes.
	shortValue = 60
	// lookAt bytes may be read at a value's start, since it is copied 16 bytes at a time. The values that stand so near a page's end
	// stay as they are.
	lookAt = shortValue + 16

	hashFactor = 0x9e3779b97f4a7c15
)

// snappyByValue is the fast path of Snappy, for pages of short values that seldom repeat, such as ids and times. The library looks
// for a match at every byte. Looking for one in each value is about three times as quick, and in such pages finds as much.
type snappyByValue struct {
	// Codec is the library's. It takes the other pages, and reads all.
	compress.Codec
	// putValues compresses those from an offset on. It returns the size of that, and the offset at which it has stopped.
	putValues func(out, page []byte, at int) (size, end int)
}

func (c snappyByValue) Encode(dst, page []byte) (_ []byte, err error) {
	if len(page) < 10*sampleBytes || len(page) > 2*pageBytes { // only long values make a page so large
		return c.Codec.Encode(dst, page)
	}
	samples := 0
	for _, at := range []int{0, len(page) / 2, len(page) - sampleBytes} {
		if dst, err = c.Codec.Encode(dst, page[at:at+sampleBytes]); err != nil {
			return nil, err
		}
		samples += len(dst)
	}
	expected := samples * len(page) / (3 * sampleBytes)
	if dst = c.compress(dst, page); len(dst) > 0 && len(dst) <= expected+expected/32 {
		return dst, nil
	}
	return c.Codec.Encode(dst, page)
}

// compress returns nothing if a string is not short. Any other result is a Snappy block of the page, whatever that holds.
func (c snappyByValue) compress(dst, page []byte) []byte {
	at := min(4+int(le.Uint32(page)), len(page)) // the values follow the levels
	dst = appendLiteral(binary.AppendUvarint(slices.Grow(dst[:0], 2*(len(page)+lookAt)), uint64(len(page))), page[:at])
	size, at := c.putValues(dst[len(dst):cap(dst)], page, at)
	if len(page)-at >= lookAt {
		return dst[:0]
	}
	return appendLiteral(dst[:len(dst)+size], page[at:])
}

// putStrings writes each string as a copy of an earlier one's start, and then the rest of it. It stops at a long one.
func putStrings(out, page []byte, at int) (size, end int) {
	// These have the offset of the last string of some length that had the same first two bytes, or all but the last three.
	var alike [1 << 12]uint32
	var nearlySame [1 << 14]uint32
	for at+lookAt <= len(page) && uint32(wordAt(page, at)) <= shortValue-4 {
		value := valueAt(page, at)
		head, n := le.Uint64(value[:]), 4+int(le.Uint32(value[:]))
		best, otherwise := &nearlySame[(wordAt(page, max(at+n-11, 0))^(head<<24))*hashFactor>>50], &alike[head<<16*hashFactor>>52]
		from, other := int(*best), int(*otherwise)
		*best, *otherwise = uint32(at), uint32(at)
		if wordAt(page, from) != head {
			from = other
		}
		shared := min(sharedStart(value, valueAt(page, from)), n)
		if shared >= 4 {
			size += putCopy(out[size:], at-from, shared)
		} else {
			shared = 0
		}
		if shared < n {
			out[size] = byte(n-shared-1) << 2
			for i := shared; i < n; i += 16 { // in steps that need no call
				to := size + 1 + i - shared
				*(*[16]byte)(out[to : to+16 : to+16]) = [16]byte(value[i : i+16 : i+16])
			}
			size += 1 + n - shared
		}
		at += n
	}
	return size, at
}

// valueAt and wordAt cut out no more than they need, which compiles to fewer instructions than cutting off the rest of the page.
func valueAt(page []byte, at int) *[lookAt]byte {
	return (*[lookAt]byte)(page[at : at+lookAt : at+lookAt])
}

func wordAt(page []byte, at int) uint64 { return le.Uint64(page[at : at+8 : at+8]) }

func sharedStart(a, b *[lookAt]byte) int {
	for i := 0; i <= lookAt-8; i += 8 {
		if differ := le.Uint64(a[i:]) ^ le.Uint64(b[i:]); differ != 0 {
			return i + bits.TrailingZeros64(differ)/8
		}
	}
	return lookAt
}

// putTimes writes each INT96 as its first bytes, and then a copy of an earlier one's end. Those are the high bytes of the time, and the day.
func putTimes(out, page []byte, at int) (size, end int) {
	const width = 12
	// These have the offset of the last value that had the same time, or one within a few seconds.
	var same [1 << 14]uint32
	var alike [1 << 8]uint32
	for ; at+lookAt <= len(page); at += width {
		value := valueAt(page, at)
		head := le.Uint64(value[:])
		best, otherwise := &same[head*hashFactor>>50], &alike[head>>32*hashFactor>>56]
		from, other := int(*best), int(*otherwise)
		*best, *otherwise = uint32(at), uint32(at)
		if wordAt(page, from) != head {
			from = other
		}
		own := (bits.Len64(wordAt(page, from)^head) + 7) / 8
		if uint32(wordAt(page, from+8)) != le.Uint32(value[8:]) {
			own = width
		}
		literal := (*[17]byte)(out[size:])
		literal[0], *(*[16]byte)(literal[1:]) = byte(own-1)<<2, [16]byte(value[:])
		if size += own + min(own, 1); own < width {
			size += putCopy(out[size:], at-from, width-own)
		}
	}
	return size, at
}

// putCopy writes the shortest of Snappy's three tags that repeats 4 to 64 bytes from so far back, and returns its size.
func putCopy(out []byte, back, length int) int {
	tag, size := back<<8|(length-1)<<2|2, 3
	if back >= 1<<16 {
		tag, size = tag|1, 5
	}
	if back < 1<<11 && length < 12 {
		tag, size = (back%256)<<8|(back/256)<<5|(length-4)<<2|1, 2
	}
	le.PutUint64(out, uint64(tag))
	return size
}

func appendLiteral(dst, text []byte) []byte {
	const lengthInFourBytes = 63 << 2
	if len(text) == 0 {
		return dst
	}
	return append(le.AppendUint32(append(dst, lengthInFourBytes), uint32(len(text)-1)), text...)
}
