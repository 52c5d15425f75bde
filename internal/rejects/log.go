// Package rejects keeps the log of what could not be read, with the table and hidden from its
// readers. The log is gzipped JSON lines in a few numbered files, and is only ever added to.
package rejects

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"

	"github.com/klauspost/compress/gzip"

	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/versioned"
	"github.com/baler/baler/writer"
)

const (
	// Dir is the log's folder in the table.
	Dir = writer.Private + "/rejects"
	// A file's name has its number and its version, so that a listing is enough to refuse a newer log.
	nameFormat    = "%06d.v%d.jsonl.gz"
	formatVersion = 1
	// The last file is topped up until it has fileBytes.
	fileBytes = 16 << 20
)

// files lists the log of a table, and returns the number of its last file.
func files(table storage.FS) (found []storage.Entry, last int, err error) {
	found, err = table.List(Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, 0, nil
	}
	for _, file := range found {
		var version int
		if _, err := fmt.Sscanf(file.Name, nameFormat, &last, &version); err != nil {
			return nil, 0, fmt.Errorf("%s/%s/%s is no part of the log of rejects: move it away", table, Dir, file.Name)
		}
		if err := versioned.Check(version, formatVersion); err != nil {
			return nil, 0, fmt.Errorf("%s/%s/%s: %w", table, Dir, file.Name, err)
		}
	}
	return found, last, err
}

// Check returns versioned.ErrNewer if a later release has written to the log of a table.
func Check(table storage.FS) error {
	_, _, err := files(table)
	return err
}

// Append adds lines to the log of a table, whose files fsys holds.
func Append(fsys storage.FS, table *writer.Table, lines []byte) error {
	found, number, err := files(fsys)
	if err != nil {
		return err
	}
	topUp := len(found) > 0 && found[len(found)-1].Size < fileBytes
	if !topUp {
		number++
	}
	name := path.Join(Dir, fmt.Sprintf(nameFormat, number, formatVersion))
	return table.Put(name, func(w io.Writer) error {
		if topUp {
			if err := withFile(fsys, name, func(r io.Reader) error { _, err := io.Copy(w, r); return err }); err != nil {
				return err
			}
		}
		member := gzip.NewWriter(w)
		_, err := member.Write(lines)
		return errors.Join(err, member.Close())
	})
}

func withFile(fsys storage.FS, name string, use func(io.Reader) error) error {
	r, err := fsys.Open(name)
	if err != nil {
		return err
	}
	defer r.Close()
	return use(storage.Stream(r))
}

// each visits the log's entries in order, with their positions. Later entries never move those.
func each(table storage.FS, visit func(position int, e *Entry) error) error {
	found, _, err := files(table)
	position := 0
	for i := 0; err == nil && i < len(found); i++ {
		name := path.Join(Dir, found[i].Name)
		err = withFile(table, name, func(r io.Reader) error {
			text, err := gzip.NewReader(r)
			for lines := json.NewDecoder(text); err == nil; position++ {
				var e Entry
				if err = lines.Decode(&e); errors.Is(err, io.EOF) {
					return nil
				} else if err != nil {
					break
				}
				if err := visit(position, &e); err != nil {
					return err
				}
			}
			return fmt.Errorf("read %s/%s: %w", table, name, err)
		})
	}
	return err
}
