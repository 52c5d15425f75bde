package buffer

import (
	"errors"
	"io"
	"path"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/baler/baler/internal/holdings"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/versioned"
)

// tailSize is what follows a trailer's text: its length, its checksum, and the magic once more.
const tailSize = 8 + len(spoolMagic)

// A trailer ends a spool file and describes it, so that its rows can be found without the database.
type trailer struct {
	Table   *schema.Table `json:"table"`
	Commit  spoolCommit   `json:"commit"`
	Entries []spoolEntry  `json:"entries"`

	name string
	size int64
}

// A spoolCommit identifies the transaction that some spool files were written for.
type spoolCommit struct {
	State string `json:"state"`
	// Stamp orders the commits of one state, and After is the stamp of the one before.
	Stamp holdings.Stamp `json:"stamp"`
	After holdings.Stamp `json:"after"`
	Files []string       `json:"files"`
}

// A spoolEntry is the batches of one receipt, or without a receipt a piece that routing has copied.
type spoolEntry struct {
	Receipt *Receipt   `json:"receipt,omitempty"`
	Batches []*segment `json:"batches"`
}

var spooledKey = []byte("spooled")

// spooled returns, for each state, the stamp of the last commit that this database knows of. By it
// a file whose rows have been flushed is told from one that is newer than the database.
func (t *txn) spooled() map[string]holdings.Stamp {
	stamps := map[string]holdings.Stamp{}
	t.get(headerBucket, spooledKey, &stamps)
	return stamps
}

func (t *txn) nextCommit(files []string) spoolCommit {
	stamps, id := t.spooled(), t.header.ID
	c := spoolCommit{State: id, Stamp: max(stamps[id]+1, holdings.Stamp(t.now().UnixMicro())), After: stamps[id], Files: files}
	stamps[id] = c.Stamp
	t.put(headerBucket, spooledKey, stamps)
	return c
}

// describe enters in the trailer those batches of a receipt that are in this spool.
func (s *Spool) describe(r *Receipt) {
	entry := spoolEntry{Batches: slices.DeleteFunc(slices.Clone(r.segments), func(seg *segment) bool { return seg.Spool != s.name })}
	if len(entry.Batches) == len(r.segments) {
		entry.Receipt = r
	}
	if len(entry.Batches) > 0 {
		s.entries = append(s.entries, entry)
	}
}

// seal writes the trailer and syncs the file.
func (s *Spool) seal(def *schema.Table, commit spoolCommit) error {
	text, err := json.Marshal(trailer{Table: def, Commit: commit, Entries: s.entries}, versioned.JSON)
	if err != nil {
		return err
	}
	tail := append(le.AppendUint32(le.AppendUint32(nil, uint32(len(text))), checksum(text)), spoolMagic...)
	s.size += int64(len(text) + len(tail))
	_, _ = s.out.Write(text) // a bufio.Writer keeps its error
	_, _ = s.out.Write(tail)
	if err := s.out.Flush(); err != nil {
		return err
	}
	return s.file.Commit()
}

var (
	// errUnsealed means that a file looks as it does while it is being written.
	errUnsealed = errors.New("the spool file has no trailer")
	// errIllegible means that a file's trailer is damaged, or that the file is of another version.
	errIllegible = errors.New("the spool file does not say what it holds")
)

func readTrailer(fsys storage.FS, name string) (*trailer, error) {
	file, err := fsys.Open(path.Join(spoolDir, name))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	end := file.Size() - int64(tailSize)
	if end < 0 {
		return nil, errUnsealed
	}
	tail, err := readSection(file, end, int64(tailSize))
	if err != nil {
		return nil, err
	}
	if string(tail[8:]) != spoolMagic {
		return nil, whyNoTrailer(file)
	}
	length := min(int64(le.Uint32(tail)), end)
	text, err := readSection(file, end-length, length)
	if err != nil {
		return nil, err
	}
	tr := &trailer{name: name, size: file.Size()}
	if checksum(text) != le.Uint32(tail[4:]) || json.Unmarshal(text, tr, versioned.JSON) != nil || tr.Table == nil {
		return nil, errIllegible
	}
	return tr, tr.Table.Resolve()
}

func whyNoTrailer(file storage.Reader) error {
	start, err := readSection(file, 0, int64(len(spoolMagic)))
	switch {
	case err != nil:
		return err
	case string(start) == spoolMagic || start[0] == 0: // a power cut can leave zeros in a file that was not synced
		return errUnsealed
	default:
		return errIllegible
	}
}

func readSection(file storage.Reader, offset, length int64) ([]byte, error) {
	data := make([]byte, length)
	_, err := io.ReadFull(io.NewSectionReader(file, offset, length), data)
	return data, err
}
