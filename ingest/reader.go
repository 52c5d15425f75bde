package ingest

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/baler/baler/internal/codec"
	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/schema"
)

// A decoder cuts the drops of one format into records, and hands those to a builder. That types and
// places the rows, and sees to rejects, growth and limits, alike for every format.
type decoder interface {
	// decode reads a drop's uncompressed bytes. It returns the line after the last.
	decode(plain io.Reader) (next int, err error)
}

// parquetReject is the format in which a rejected row of Parquet is kept.
const parquetReject = "parquet reject"

// A smallDrop is read in one call, although its first bytes are looked at before the rest.
const smallDrop = 16 << 10

// A Reader turns drops into a table's rows. It reuses its memory, so it is for one goroutine.
type Reader struct {
	builder  *builder
	decoders map[string]decoder
	stored   *bufio.Reader
}

// NewReader returns a Reader for a resolved table.
func NewReader(table *schema.Table, in config.Input) *Reader {
	b := newBuilder(table, in)
	return &Reader{builder: b, stored: bufio.NewReaderSize(nil, smallDrop), decoders: map[string]decoder{
		formatCSV: newCSVDecoder(b), formatJSON: newJSONDecoder(b), formatParquet: &parquetDecoder{builder: b},
		parquetReject: newParquetRejectDecoder(b),
	}}
}

// Only has the Reader leave all but some columns NULL, and spares it the work of those. It must name the key,
// and any column that places a row.
func (r *Reader) Only(columns ...string) {
	for _, c := range r.builder.columns {
		c.skipped = !slices.Contains(columns, c.Name)
	}
}

// Read gives the sink the rows and rejects of a drop, whose stored bytes are content. For a drop
// that has only grown, from is the Mark of the last reading, and earlier lines give nothing.
//
// An error that is neither a *DropError nor a *NewColumnsError is content's or the sink's.
func (r *Reader) Read(drop Drop, content io.Reader, from Mark, sink Sink) (result Result, err error) {
	format := formatOf(drop.Path, &r.builder.in)
	if format == formatParquet && drop.Size > maxParquetSize {
		return Result{}, parquetTooLarge()
	}
	r.builder.begin(drop, from, sink)
	r.stored.Reset(content)
	err = unpack(drop.Path, r.stored, func(plain io.Reader) (err error) {
		result, err = r.decode(format, plain)
		return err
	})
	return result, err
}

// ReadReject is Read for one of a drop's rejects, of which it needs the Line, Header and Raw.
func (r *Reader) ReadReject(drop Drop, reject Reject, sink Sink) (Result, error) {
	header := reject.Header
	if len(bytes.TrimPrefix(header, []byte(byteOrderMark))) > 0 {
		header = append(slices.Clip(header), '\n')
	}
	r.builder.begin(drop, Mark{}, sink)
	r.builder.linesBefore = reject.Line - 1 - bytes.Count(header, []byte("\n"))
	format := formatOf(drop.Path, &r.builder.in)
	if format == formatParquet {
		format = parquetReject
	}
	return r.decode(format, bytes.NewReader(slices.Concat(header, reject.Raw, []byte("\n"))))
}

func (r *Reader) decode(format string, plain io.Reader) (Result, error) {
	next, err := r.decoders[format].decode(plain)
	if err != nil {
		return Result{}, err
	}
	return r.builder.finish(next)
}

// unpack calls read with a drop's uncompressed bytes.
func unpack(name string, stored *bufio.Reader, read func(plain io.Reader) error) error {
	start, err := stored.Peek(codec.MagicSize)
	if err != nil && err != io.EOF { //nolint:errorlint // a failure that wraps EOF is not the end
		return err
	}
	plain, err := codec.Open(codec.Ending(name, start), stored)
	if err == nil {
		defer plain.Close()
		err = read(plain)
	}
	if errors.Is(err, codec.ErrDamaged) {
		return refuse("damaged compression", "%v", err)
	}
	return err
}
