package parquet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/format"

	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
)

// A Scan's group has at most scanGroupRows rows, and about scanGroupBytes before compression. Other
// engines write row groups that are too large to hold.
const (
	scanGroupRows  = 128 << 10
	scanGroupBytes = 24 << 20
)

// A ContentError says that a file's bytes could be read, but not as rows of the table.
type ContentError struct {
	Location string
	Cause    error
}

func (e *ContentError) Error() string { return fmt.Sprintf("read %s: %v", e.Location, e.Cause) }

func (e *ContentError) Unwrap() error { return e.Cause }

// A Scan reads a Parquet file as a query would, whoever wrote it. It finds columns by their ids or
// else their names, gives NULLs for those that the file lacks, and skips deleted rows.
type Scan struct {
	source  Source
	def     *schema.Table
	closer  io.Closer
	witness *storage.Witness
	footer  *Footer
	cursors []cursor
	// firsts has the position of each stored row group's first row, and then the number of rows.
	firsts []int
	// groups has the positions at which each of the Scan's own groups starts and ends. None is empty.
	groups [][2]int
}

// OpenScan reads a file's footer.
func OpenScan(source Source, def *schema.Table) (*Scan, error) {
	file, err := source.FS.Open(source.Path)
	if err != nil {
		return nil, err
	}
	s := &Scan{source: source, def: def, closer: file, witness: &storage.Witness{ReaderAt: file}, firsts: []int{0}}
	err = s.guard(func() (err error) {
		if s.footer, err = ReadFooter(io.NewSectionReader(s.witness, 0, file.Size())); err == nil {
			err = s.cutGroups()
		}
		return err
	})
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	if leaves := s.footer.Leaves; !slices.ContainsFunc(leaves, func(l Leaf) bool { return l.FieldID != 0 }) {
		for i := range leaves {
			leaves[i].FieldID = int32(source.IDsByName[strings.ToLower(leaves[i].Path[0])])
		}
	}
	for _, c := range def.Columns {
		s.cursors = append(s.cursors, s.newCursor(c))
	}
	return s, nil
}

func (s *Scan) cutGroups() error {
	for _, g := range s.footer.RowGroups {
		first := s.StoredRows()
		if g.NumRows > math.MaxInt32-int64(first) {
			return errors.New("it has more rows than a file may")
		}
		end := first + int(g.NumRows)
		step := int(min(scanGroupRows, max(1, g.NumRows*scanGroupBytes/max(1, g.TotalByteSize))))
		for from := first; from < end; from += step {
			if to := min(from+step, end); len(s.deletedAmong(from, to)) < to-from {
				s.groups = append(s.groups, [2]int{from, to})
			}
		}
		s.firsts = append(s.firsts, end)
	}
	return nil
}

func (s *Scan) deletedAmong(from, to int) []int64 {
	first, _ := slices.BinarySearch(s.source.Deleted, int64(from))
	end, _ := slices.BinarySearch(s.source.Deleted, int64(to))
	return s.source.Deleted[first:end]
}

func (s *Scan) location() string { return s.source.FS.String() + "/" + s.source.Path }

func (s *Scan) guard(decode func() error) error {
	damage, failure := Decode(s.witness, decode)
	if damage != nil {
		return &ContentError{s.location(), damage}
	}
	if failure != nil {
		return fmt.Errorf("read %s: %w", s.location(), failure)
	}
	return nil
}

// StoredRows counts the rows, deleted ones too.
func (s *Scan) StoredRows() int { return s.firsts[len(s.firsts)-1] }

// ReadRows fills some columns of an empty batch with the rows that are stored from one position up
// to another, and are not deleted. It is fastest if each call goes on where the last one ended.
func (s *Scan) ReadRows(b *schema.Batch, from, to int, columns []int) error {
	b.Rows = to - from - len(s.deletedAmong(from, to))
	return s.guard(func() error {
		for _, column := range columns {
			if err := s.cursors[column].read(&b.Vectors[column], from, to); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *Scan) Read(group int, columns ...int) (*schema.Batch, error) {
	b := schema.NewBatch(s.def.Columns)
	if len(columns) == 0 {
		for i := range b.Vectors {
			columns = append(columns, i)
		}
	}
	return b, s.ReadRows(b, s.groups[group][0], s.groups[group][1], columns)
}

func (s *Scan) AppendKeys(keys []schema.Key, group int) ([]schema.Key, error) {
	return appendKeys(s, keys, group)
}

func (s *Scan) Definition() *schema.Table { return s.def }

func (s *Scan) Rows() int { return s.StoredRows() - len(s.deletedAmong(0, s.StoredRows())) }

func (s *Scan) Groups() int { return len(s.groups) }

func (s *Scan) Close() error { return s.closer.Close() }

func (s *Scan) Rewritable() error {
	frozen := func(cause string) error { return fmt.Errorf("%s %w: %s", s.location(), ErrFrozen, cause) }
	if s.source.Frozen != "" {
		return frozen(s.source.Frozen)
	}
	for leaf, l := range s.footer.Leaves {
		hasValues := func(g format.RowGroup) bool {
			return g.Columns[leaf].MetaData.Statistics.NullCount < g.Columns[leaf].MetaData.NumValues
		}
		if name := s.source.Unknown[int(l.FieldID)]; name != "" && slices.ContainsFunc(s.footer.RowGroups, hasValues) {
			return frozen("it has values in the column " + name + ", which baler cannot write")
		}
	}
	for column, c := range s.cursors {
		for group := 0; c.narrows && group < len(s.groups); group++ {
			if _, err := s.Read(group, column); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Scan) Audit() Audit { return scanAudit{s} }

type scanAudit struct{ scan *Scan }

func (a scanAudit) Read(group int, columns []int) (*schema.Batch, error) {
	return a.scan.Read(group, columns...)
}

func (a scanAudit) Finish(ctx context.Context) error {
	footer := a.scan.footer
	for group, g := range footer.RowGroups {
		for leaf, chunk := range g.Columns {
			err := a.scan.guard(func() error {
				pages, err := footer.Column(group, leaf, readAhead)
				if err != nil {
					return err
				}
				return pages.Read(chunk.MetaData.NumValues, func(Cell) {})
			})
			if err := cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
		}
	}
	return nil
}
