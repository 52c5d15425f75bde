package intake

import (
	"encoding/hex"
	"io"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/baler/baler/internal/holdings"
	"github.com/baler/baler/internal/storage"
)

// StartsWith reports whether the hash of a file's first bytes starts as the given one does.
func StartsWith(file storage.Reader, size int64, hash string) (bool, error) {
	if file.Size() < size {
		return false, nil
	}
	var content contentHash
	_, err := io.Copy(&content, io.NewSectionReader(file, 0, size))
	return err == nil && strings.HasPrefix(content.String(), hash), err
}

type contentHash struct {
	hasher xxh3.Hasher
	size   int64
}

func (h *contentHash) Write(p []byte) (int, error) {
	h.size += int64(len(p))
	return h.hasher.Write(p)
}

func (h *contentHash) String() string {
	sum := h.hasher.Sum128().Bytes()
	return hex.EncodeToString(sum[:])
}

// partsOf returns a file as it was at each past reading of more than so many bytes, and last as it is
// now. Reading a drop that has grown in those parts gives each row the source that it first had.
func partsOf(file storage.Reader, past []holdings.Reading, read int64) (parts []storage.Reader, err error) {
	for _, r := range past {
		grown := false
		if read < r.Size && r.Size < file.Size() {
			if grown, err = StartsWith(file, r.Size, r.Source); err != nil {
				return nil, err
			}
		}
		if grown {
			parts, read = append(parts, prefix{file, r.Size}), r.Size
		}
	}
	return append(parts, file), nil
}

// A prefix is the start of a file.
type prefix struct {
	storage.Reader
	size int64
}

func (p prefix) Size() int64 { return p.size }
