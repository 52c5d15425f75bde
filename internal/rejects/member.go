package rejects

import (
	"bytes"
	"io"

	"github.com/klauspost/compress/gzip"
)

// memberStart opens every gzip member. It never occurs in JSON, which escapes its first byte.
var memberStart = []byte{0x1f, 0x8b, 8}

// pack returns text as one gzip member.
func pack(text []byte, comment string) []byte {
	var member bytes.Buffer
	w := gzip.NewWriter(&member)
	w.Comment = comment
	_, _ = w.Write(text) // a bytes.Buffer cannot fail
	_ = w.Close()
	return member.Bytes()
}

// An unpacker reads gzip members one at a time.
type unpacker struct{ gzip.Reader }

// open makes the unpacker read the member at the start of data. The reader that it returns has
// what is left of data.
func (u *unpacker) open(data []byte) (*bytes.Reader, error) {
	left := bytes.NewReader(data)
	err := u.Reset(left)
	u.Multistream(false)
	return left, err
}

// cut splits data after its first member, if that passes its checksum. Otherwise it splits data
// where the next member may start.
func (u *unpacker) cut(data []byte) (first, rest []byte, sound bool) {
	left, err := u.open(data)
	if err == nil {
		_, err = io.Copy(io.Discard, struct{ io.Reader }{u}) // WriteTo is hidden, as it reads past the member
	}
	end := len(data)
	if err == nil {
		end -= left.Len()
	} else if end > 0 {
		if next := bytes.Index(data[1:], memberStart); next >= 0 {
			end = 1 + next
		}
	}
	return data[:end], data[end:], err == nil
}

// appendMembers appends lines of which some are packed already, and packs the others.
func appendMembers(members, lines []byte) []byte {
	var u unpacker
	for len(lines) > 0 {
		part, rest, packed := u.cut(lines)
		if !packed {
			part = pack(part, "")
		}
		members, lines = append(members, part...), rest
	}
	return members
}
