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
	"time"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"

	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/writer"
)

const (
	// Dir is the log's folder in the table.
	Dir           = writer.Private + "/rejects"
	formatVersion = 1
	// The last file is topped up until it has fileBytes.
	fileBytes = 16 << 20
)

// An Entry is one line of the log. After a crash or a rebuilt state, one can stand there twice.
type Entry struct {
	Version int       `json:"version"`
	At      time.Time `json:"at"`
	Drop    string    `json:"drop"`
	// Line is 0 if the whole drop is the reject.
	Line   int    `json:"line"`
	Cause  string `json:"cause,omitempty"`
	Reason string `json:"reason,omitempty"`
	Header Text   `json:"header,omitempty"`
	Raw    Text   `json:"raw,omitempty"`
	// Withdraws marks an entry that is no reject. It takes back the drop's earlier ones from Line
	// on, because the drop has grown and those lines were read again.
	Withdraws bool `json:"withdraws,omitempty"`
}

// Text is a JSON string if it is UTF-8, and otherwise {"base64": ...}, so that no byte is lost.
type Text []byte

type binaryText struct {
	Bytes []byte `json:"base64"`
}

// MarshalJSON returns the text in whichever form keeps it whole.
func (t Text) MarshalJSON() ([]byte, error) {
	if utf8.Valid(t) {
		return json.Marshal(string(t))
	}
	return json.Marshal(binaryText{t})
}

// UnmarshalJSON reads either form.
func (t *Text) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) == nil {
		*t = Text(text)
		return nil
	}
	var binary binaryText
	err := json.Unmarshal(data, &binary)
	*t = binary.Bytes
	return err
}

// AppendTo appends the entry's line.
func (e Entry) AppendTo(lines []byte) []byte {
	e.Version = formatVersion
	line, _ := json.Marshal(e) // nothing in it can fail
	return append(append(lines, line...), '\n')
}

// Append adds lines to the log of a table, whose files fsys holds.
func Append(fsys storage.FS, table *writer.Table, lines []byte) error {
	files, err := fsys.List(Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	number, topUp := 1, false
	if len(files) > 0 {
		last := files[len(files)-1]
		if _, err := fmt.Sscanf(last.Name, nameFormat, &number); err != nil {
			return fmt.Errorf("%s/%s/%s is no part of the log of rejects: move it away", fsys, Dir, last.Name)
		}
		if topUp = last.Size < fileBytes; !topUp {
			number++
		}
	}
	name := path.Join(Dir, fmt.Sprintf(nameFormat, number))
	return table.Put(name, func(w io.Writer) error {
		if topUp {
			if err := copyFile(w, fsys, name); err != nil {
				return err
			}
		}
		member := gzip.NewWriter(w)
		_, err := member.Write(lines)
		return errors.Join(err, member.Close())
	})
}

const nameFormat = "%06d.jsonl.gz"

func copyFile(w io.Writer, fsys storage.FS, name string) error {
	r, err := fsys.Open(name)
	if err != nil {
		return err
	}
	defer r.Close()
	_, err = io.Copy(w, storage.Stream(r))
	return err
}
