package ingest

import (
	"encoding/hex"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/zeebo/xxh3"

	"github.com/baler/baler/internal/codec"
	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/schema"
)

// A ContentHash tells whether two drops give the same events. It is written a drop's stored bytes.
type ContentHash struct {
	hasher xxh3.Hasher
	size   int64
}

// NewContentHash returns one for the drop at a path. The bytes alone decide, unless the path is part of the rows' keys.
func NewContentHash(table *schema.Table, in *config.Input, drop string) *ContentHash {
	h := new(ContentHash)
	if table.Keyless() {
		_, _ = h.hasher.WriteString(lastingName(drop) + "\x00")
	}
	if !table.KeyMayBeInFolders {
		return h
	}
	for _, v := range in.Folders.Values(path.Dir(drop)) {
		if slices.Contains(table.Key, in.Renamed(v.Column)) {
			_, _ = h.hasher.WriteString(v.Value + "\x00")
		}
	}
	return h
}

func (h *ContentHash) Write(p []byte) (int, error) {
	h.size += int64(len(p))
	return h.hasher.Write(p)
}

// Size counts the bytes that were written.
func (h *ContentHash) Size() int64 { return h.size }

// String returns the hash in hexadecimal.
func (h *ContentHash) String() string {
	sum := h.hasher.Sum128().Bytes()
	return hex.EncodeToString(sum[:])
}

// archivedAgain is the folder in which the archive keeps a drop whose name it already has.
var archivedAgain = regexp.MustCompile(`(^|/)again-\d{4,}/([^/]*)$`)

// lastingName returns a drop's path as text that stays the same when the drop is compressed or archived.
func lastingName(drop string) string {
	name := archivedAgain.ReplaceAllString(codec.Unpacked(drop), "$1$2")
	if !utf8.ValidString(name) {
		return url.PathEscape(name)
	}
	return name
}

// appendRowID appends the key of a row that has none of its own: its drop, its line and a hash of its text.
func (p *progress) appendRowID(dst []byte, r row) []byte {
	dst = strconv.AppendInt(append(append(dst, p.name...), ':'), int64(p.linesBefore+r.line), 10)
	var digest [4]byte
	le.PutUint32(digest[:], uint32(xxh3.Hash(r.text)))
	return hex.AppendEncode(append(dst, ':'), digest[:])
}
