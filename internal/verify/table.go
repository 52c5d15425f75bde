package verify

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/baler/baler/internal/parquet"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/writer"
)

// mostListings ends the chase of a partition that never stands still.
const mostListings = 50

func (r *run) readTable(ctx context.Context, stage string, within schema.Range, wanted func(schema.Hour) bool) error {
	partitions, err := writer.Partitions(r.table, r.def.Layout(), within)
	if err != nil {
		return err
	}
	partitions = slices.DeleteFunc(partitions, func(p schema.Hour) bool { return !wanted(p) })
	return inParallel(ctx, r, stage, partitions, r.readPartition)
}

// A fileReading is the outcome of reading one version of a file.
type fileReading struct {
	*origin
	err error
}

// readPartition reads until two listings in a row agree. What it keeps is then the partition as it
// was at one instant, however often a sidecar has replaced its files meanwhile.
func (r *run) readPartition(ctx context.Context, p schema.Hour) error {
	readings := map[schema.File]fileReading{}
	var before []schema.File
	for listing := range mostListings {
		files, err := writer.Files(r.table, r.def.Layout(), p)
		if err != nil {
			return err
		}
		if listing > 0 && slices.Equal(files, before) {
			return r.settle(p, files, readings)
		}
		current := map[schema.File]fileReading{}
		for _, file := range files {
			reading, known := readings[file]
			if delete(readings, file); !known || reading.err != nil {
				reading = r.readFile(ctx, p, path.Join(r.def.Layout().Dir(p), file.Name))
			}
			current[file] = reading
		}
		for overtaken := range maps.Values(readings) {
			overtaken.void = true
		}
		if before, readings = files, current; ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return fmt.Errorf("the files of %s change faster than they can be read; verify it when they are at rest", r.def.Layout().Dir(p))
}

// settle deals with the files that stand and could not be read.
func (r *run) settle(p schema.Hour, files []schema.File, readings map[schema.File]fileReading) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, file := range files {
		reading := readings[file]
		content, isContent := errors.AsType[contentError](reading.err)
		switch {
		case reading.err == nil:
		case !isContent:
			return fmt.Errorf("read %s/%s: %w", r.table, reading.path, reading.err)
		case !r.Range.Has(p):
			r.books.warn("%s, outside the range, cannot be read: %v", reading.path, content)
		default:
			if sample := r.books.mismatch(Unreadable, p); sample != nil {
				sample.Files, sample.Details = []Place{{Path: reading.path, Hour: p}}, []string{content.Error()}
			}
		}
	}
	return nil
}

// readFile reads all of a file in the range. Outside it, key, order_by and hour are enough.
func (r *run) readFile(ctx context.Context, p schema.Hour, name string) fileReading {
	o := &origin{path: name, side: inTable}
	e := &encoder{def: r.def, carried: r.carried, origin: r.register(o)}
	scan := fileScan{columns: r.def.Columns, wanted: func(column string) bool {
		return r.Range.Has(p) || column == r.def.OrderBy || column == schema.HourColumn || slices.Contains(r.def.Key, column)
	}}
	if r.Range.Has(p) {
		scan.columns = r.adoptDefinition(e, name)
	}
	err := scan.read(r.table, name, func(b *schema.Batch, _ int) error {
		if err := r.keep(e.encode(b, func(int) schema.Hour { return p }), schema.Always); err != nil {
			return err
		}
		return ctx.Err()
	})
	o.void = err != nil
	return fileReading{o, err}
}

// adoptDefinition takes two things from a file's footer: columns that the table has gained since
// this run began, and the window, since a rebuild may have used a wider one than the feed's.
func (r *run) adoptDefinition(e *encoder, name string) schema.Columns {
	file, err := parquet.OpenFile(r.table, name)
	if err != nil { // for the scan to judge
		return r.def.Columns
	}
	defer file.Close()
	if file.Definition().Extends(r.def) {
		e.def = file.Definition()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.window = max(r.window, file.Definition().Window)
	return e.def.Columns
}
