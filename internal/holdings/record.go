package holdings

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/gzip"

	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/versioned"
)

const (
	// Dir, in a table, has a record for each day: its partitions' holdings, one after another.
	Dir = ".baler/holdings"
	// A record's name has its version, so that a listing is enough to refuse a newer one.
	nameFormat    = "%10s.v%d.jsonl.gz"
	formatVersion = 2
)

// ErrDamaged means that a record could be read, but is not what was written.
var ErrDamaged = errors.New("the record of what the table holds is damaged")

// Name returns the path of a day's record in the table.
func Name(day schema.Hour) string {
	return Dir + "/" + fmt.Sprintf(nameFormat, day.Date(), formatVersion)
}

// A Mark changes whenever a day's record does. The zero Mark is that of no record.
type Mark struct {
	Size     int64 `json:"size"`
	Modified int64 `json:"modified"`
}

// MarkOf returns the mark of a record's entry.
func MarkOf(e storage.Entry) Mark { return Mark{e.Size, e.Revision()} }

// List returns the mark of each day that a table has a record of.
func List(table storage.FS) (map[schema.Hour]Mark, error) {
	entries, err := table.List(Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	marks := map[schema.Hour]Mark{}
	for _, entry := range entries {
		var date string
		var version int
		if _, err := fmt.Sscanf(entry.Name, nameFormat, &date, &version); err != nil {
			continue
		}
		if err := versioned.Check(version, formatVersion); err != nil {
			return nil, fmt.Errorf("%s/%s/%s: %w", table, Dir, entry.Name, err)
		}
		if day, err := schema.ParseRange(date, date); err == nil && Dir+"/"+entry.Name == Name(day.From) {
			marks[day.From] = MarkOf(entry)
		}
	}
	return marks, nil
}

// Marks is List for the days of a range. It asks about a few days one by one, so that a pass costs no
// more on an old table than on a new one. A bucket lists years in one request.
func Marks(table storage.FS, within schema.Range) (map[schema.Hour]Mark, error) {
	if !within.FewDays() || storage.IsBucket(table) {
		marks, err := List(table)
		maps.DeleteFunc(marks, func(day schema.Hour, _ Mark) bool { return !within.Has(day) })
		return marks, err
	}
	marks := map[schema.Hour]Mark{}
	for day := within.From; day <= within.To; day += 24 {
		if entry, err := table.Stat(Name(day)); err == nil {
			marks[day] = MarkOf(entry)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return marks, nil
}

// A Day is one record, by partition.
type Day struct{ Recorded, Planned map[schema.Hour]*Holding }

// Read returns a day's record, which is empty if the table has none.
func Read(table storage.FS, day schema.Hour) (Day, error) {
	stored, err := storage.ReadFile(table, Name(day))
	if errors.Is(err, fs.ErrNotExist) {
		return Day{}, nil
	}
	if err != nil {
		return Day{}, err
	}
	all, err := Decode(stored)
	if err != nil {
		return Day{}, fmt.Errorf("%s/%s: %w", table, Name(day), err)
	}
	d := Day{map[schema.Hour]*Holding{}, map[schema.Hour]*Holding{}}
	for _, h := range all {
		if h.Planned {
			d.Planned[h.Partition] = h
		} else {
			d.Recorded[h.Partition] = h
		}
	}
	return d, nil
}

var compressors = sync.Pool{New: func() any {
	w, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // the level is valid
	return w
}}

// Encode returns a holding as a line of JSON in a gzip member. Members can be joined as they are.
func (h *Holding) Encode() []byte {
	var member bytes.Buffer
	w := compressors.Get().(*gzip.Writer)
	defer compressors.Put(w)
	w.Reset(&member)
	_, _ = json.MarshalEncode(jsontext.NewEncoder(w, versioned.JSON), h), w.Close() // nothing in it can fail
	return member.Bytes()
}

// Decode returns the holdings in some members, or ErrDamaged.
func Decode(members []byte) (all []*Holding, err error) {
	text, err := gzip.NewReader(bytes.NewReader(members))
	for lines := jsontext.NewDecoder(text, versioned.JSON); err == nil; {
		h := new(Holding)
		if err = json.UnmarshalDecode(lines, h); errors.Is(err, io.EOF) {
			return all, nil
		}
		all = append(all, h)
	}
	return nil, fmt.Errorf("%w: %v", ErrDamaged, err) //nolint:errorlint // an early end here is no end of file
}
