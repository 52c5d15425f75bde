package propose

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/baler/baler/ingest"
	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
)

// Types come from drops all over the landing area. Rows come from the latest drops, with none left
// out, so that retries meet their first copies.
const (
	dropsForTypes = 20
	sampleRows    = 150_000
	sampleBytes   = 64 << 20
	sampleDrops   = 500
	// Of a large feed one key in thinning is kept, with all its copies, so that the sample reaches further.
	thinning = 8
)

var errFull = errors.New("the sample is full")

// A sample is some rows, read under the settings so far.
type sample struct {
	*schema.Batch
	table *schema.Table
	drop  string

	drops, rejects int
	firstReject    string
	// backslashes marks a reject that the dialect opencsv may resolve.
	backslashes bool
	// read counts the rows that were read, and stored the bytes of drops that gave them.
	read   int
	stored int64
	// thin and full mark that some keys, and some drops, were left out.
	thin, full bool
}

// sample infers the columns and reads rows. Given the earlier sample by which the roles were chosen,
// it reads as a replay would.
func (p *proposer) sample(ctx context.Context, earlier *sample) (*sample, error) {
	withRoles := earlier != nil
	feed, err := p.feed()
	if err != nil {
		return nil, err
	}
	table, err := p.define(feed, withRoles)
	if err != nil {
		return nil, err
	}
	s := &sample{Batch: schema.NewBatch(table.Columns), table: table, thin: withRoles && earlier.full}
	reader := ingest.NewReader(table, feed.Input)
	for _, drop := range slices.Backward(p.drops[max(0, len(p.drops)-sampleDrops):]) {
		drop.Dated = drop.Dated || !withRoles
		if err := errors.Join(ctx.Err(), s.add(p.landing, reader, drop)); err != nil || s.full {
			return s, err
		}
	}
	return s, nil
}

func (p *proposer) define(feed *config.Feed, withRoles bool) (*schema.Table, error) {
	for _, name := range p.Columns {
		feed.Columns = append(feed.Columns, schema.Column{Name: schema.ColumnName(name)})
	}
	var spread []ingest.Drop
	for some := range slices.Chunk(p.drops, len(p.drops)/dropsForTypes+1) {
		drop := some[len(some)-1]
		drop.Dated = drop.Dated || !withRoles
		spread = append(spread, drop)
	}
	columns, err := ingest.Infer(p.landing, spread, feed)
	if err != nil {
		return nil, err
	}
	table := &schema.Table{Columns: columns, Timezone: feed.Timezone}
	if feed.Columns = columns; withRoles {
		if table, err = feed.Define(nil, nil); err != nil {
			return nil, err
		}
		table.Columns, table.Daily = columns, false
	}
	return table, table.Resolve()
}

func (s *sample) add(landing storage.FS, reader *ingest.Reader, drop ingest.Drop) error {
	file, err := landing.Open(drop.Path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, storage.ErrStillOpen) {
		return nil
	}
	if err != nil {
		return err
	}
	defer file.Close()
	s.drop = drop.Path
	s.drops++
	kept, read, content := s.Rows, s.read, storage.Stream(file)
	_, err = reader.Read(drop, content, ingest.Mark{}, sink{s})
	if err == nil || errors.Is(err, errFull) {
		taken, _ := content.Seek(0, io.SeekCurrent)
		s.stored += taken
		return nil
	}
	s.Truncate(kept)
	s.read = read
	if refusal, ok := errors.AsType[*ingest.DropError](err); ok {
		s.reject(fmt.Sprintf("%q: %s", s.drop, refusal.Reason))
	} else if _, drifts := errors.AsType[*ingest.NewColumnsError](err); !drifts {
		return fmt.Errorf("sample %s: %w", drop.Path, err)
	}
	return nil
}

func (s *sample) reject(description string) {
	if s.rejects++; s.rejects == 1 {
		s.firstReject = description
	}
}

type sink struct{ *sample }

func (s sink) Rows(rows ingest.Rows) error {
	var keys []schema.Key
	if s.thin {
		keys = rows.AppendKeys(nil, s.table.KeyColumns())
	}
	for row := range rows.Rows {
		if s.read++; !s.thin || keys[row].Lo%thinning == 0 {
			s.AppendRow(rows.Batch, row)
		}
	}
	return s.mayGoOn()
}

func (s sink) Reject(r ingest.Reject) error {
	s.reject(fmt.Sprintf("%q, line %d: %s", s.drop, r.Line, r.Reason))
	s.backslashes = s.backslashes || strings.Contains(r.Reason, "input.dialect: opencsv")
	return s.mayGoOn()
}

func (s *sample) mayGoOn() error {
	if s.full = s.Rows+s.rejects >= sampleRows || s.Size() >= sampleBytes; s.full {
		return errFull
	}
	return nil
}

// values returns up to limit of a column's values that are not NULL.
func (s *sample) values(column, limit int) (values [][]byte) {
	for row, vector := 0, s.Column(column); row < s.Rows && len(values) < limit; row++ {
		if !vector.Null(row) {
			values = append(values, vector.Value(row))
		}
	}
	return values
}
