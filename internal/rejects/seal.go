package rejects

import (
	"fmt"
	"hash/crc32"
)

// A file starts with a seal: an empty gzip member whose comment has the length and checksum of all
// that follows. Without it, a file that was cut between two members would seem whole.
type sealState int

const (
	// absent is usual in version 1, and in a file that a person has packed.
	absent sealState = iota
	intact
	broken
)

func sealText(members []byte) string {
	return fmt.Sprintf("%d bytes follow, CRC-32 %08x", len(members), crc32.ChecksumIEEE(members))
}

func seal(members []byte) []byte { return pack(nil, sealText(members)) }

// unseal returns a file's members, less an intact seal.
func unseal(content []byte) (members []byte, state sealState) {
	var u unpacker
	if _, err := u.open(content); err == nil && u.Comment == "" {
		return content, absent
	}
	if _, rest, sound := u.cut(content); sound && u.Comment == sealText(rest) {
		return rest, intact
	}
	return content, broken
}
