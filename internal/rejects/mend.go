package rejects

import (
	"fmt"
	"hash/crc32"
	"io"
	"path"

	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/writer"
)

// widestGap keeps a stray file with a high number from causing as many empty ones.
const widestGap = 100

// Mend makes a damaged log whole, and so ends all sign of the damage. A damaged file is copied to
// the table's folder of such files, and only then replaced by its sound entries. A missing one is
// replaced by an empty one. It can be interrupted and run again.
func Mend(fsys storage.FS, table *writer.Table) error {
	found, err := files(fsys)
	if err != nil {
		return err
	}
	next := 1
	for _, f := range found {
		for ; next < f.number && f.number-next <= widestGap; next++ {
			if err := put(table, file{number: next, version: formatVersion}.path(), seal(nil)); err != nil {
				return err
			}
		}
		next = f.number + 1
		if err := f.mend(fsys, table); err != nil {
			return err
		}
	}
	return nil
}

func (f file) mend(fsys storage.FS, table *writer.Table) error {
	content, err := f.load(fsys)
	if err != nil || f.Dir || f.Special {
		return err
	}
	var lines Lines
	var members []byte
	r := &reading{visit: func(_ int, e *Entry) error {
		if lines.Add(*e); lines.Full() {
			members = appendMembers(members, lines.Take())
		}
		return nil
	}}
	if err := r.file(content); err != nil || !r.damaged {
		return err
	}
	members = appendMembers(members, lines.Take())
	aside := fmt.Sprintf("rejects-%08x-%s.damaged", crc32.ChecksumIEEE(content), f.Name)
	if err := put(table, path.Join(writer.Private, "damaged", aside), content); err != nil {
		return err
	}
	return put(table, f.path(), seal(members), members)
}

// put publishes a file that consists of some parts.
func put(table *writer.Table, name string, parts ...[]byte) error {
	return table.Put(name, func(w io.Writer) error {
		for _, part := range parts {
			if _, err := w.Write(part); err != nil {
				return err
			}
		}
		return nil
	})
}
