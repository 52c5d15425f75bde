package buffer

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/baler/baler/internal/schema"
)

// A Destination is the table that a Dedup fills. A *writer.Folder is one, and describes the methods.
type Destination interface {
	Schema() *schema.Table
	Recover(schema.Intent) (published bool, err error)
	Files(schema.Hour) ([]schema.File, error)
	Keys(schema.Hour, []schema.File) iter.Seq2[[]schema.Key, error]
	Append(ctx context.Context, p schema.Hour, files []schema.File, rows func(skip int) iter.Seq2[schema.Slice, error], journal unnamedJournal) error
	Correct(ctx context.Context, p schema.Hour, name string,
		apply func(keys []schema.Key, read func() (*schema.Batch, error)) ([]schema.Slice, error), journal unnamedJournal) error
}

// unnamedJournal is writer.Journal, spelled out so that neither package imports the other.
type unnamedJournal = interface {
	Intend(schema.Intent) error
	Done(schema.Intent) error
}

// Flush publishes all that was added: new events are appended, and a winning retry replaces its
// event where that stands. When it returns nil, the table durably holds every event. After an error
// nothing is lost, but the table and the state must be closed and opened again.
//
// A partition's last file is rewritten each time that it is topped up, so add many drops to a Flush.
func (d *Dedup) Flush(ctx context.Context) error {
	if d.failure != nil {
		return d.failure
	}
	return d.stopAfter(d.flush(ctx))
}

func (d *Dedup) flush(ctx context.Context) error {
	if err := d.learnFiles(); err != nil {
		return err
	}
	published := func(p *Partition) iter.Seq2[[]schema.Key, error] { return d.table.Keys(p.Hour, p.Files) }
	if err := d.buffer.Route(ctx, published); err != nil {
		return err
	}
	backlogs, err := d.buffer.Backlogs()
	if err != nil {
		return err
	}
	for _, b := range backlogs {
		if b.Retries > 0 { // first, so that the files which are about to be written need not be searched
			err = d.correct(ctx, b.Partition)
		}
		if b.New > 0 && err == nil {
			err = d.appendNew(ctx, b.Partition)
		}
		if err != nil {
			return fmt.Errorf("flush %s: %w", d.buffer.def.Layout().Dir(b.Partition), err)
		}
	}
	return d.requireAllPublished()
}

// learnFiles makes sure that the state knows the files of every partition in which a waiting row may
// have its home. Without that, a new state would publish the table's events a second time.
func (d *Dedup) learnFiles() error {
	def, compared := d.buffer.def, map[schema.Hour]bool{}
	// Taking over files unroutes the rows near them, which then wait in other windows.
	for before := -1; before < len(compared); {
		before = len(compared)
		backlogs, err := d.buffer.Backlogs()
		if err != nil {
			return err
		}
		for _, b := range backlogs {
			window := def.Around(b.Partition)
			for p := window.From; p <= window.To; p += def.Layout().Step() {
				if compared[p] {
					continue
				}
				compared[p] = true
				if err := d.compare(p); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// compare takes over the files of a partition that is new to the state. It refuses any other
// difference, since the table may then lack rows of drops that Add would pass over.
func (d *Dedup) compare(hour schema.Hour) error {
	files, err := d.table.Files(hour)
	if err != nil {
		return err
	}
	known, err := d.buffer.Partition(hour)
	if err != nil || slices.EqualFunc(known.Files, files, schema.File.Is) {
		return err
	}
	if len(known.Files) > 0 {
		return fmt.Errorf("the files of %s are not those that this state left there: %s", d.buffer.def.Layout().Dir(hour), startAfresh)
	}
	return d.buffer.Adopt(hour, files, false)
}

func (d *Dedup) correct(ctx context.Context, hour schema.Hour) error {
	p, err := d.buffer.Partition(hour)
	if err != nil {
		return err
	}
	corrections, err := d.buffer.Corrections(hour)
	if err != nil {
		return err
	}
	defer corrections.Close()
	for _, file := range p.Files {
		if err := d.table.Correct(ctx, hour, file.Name, corrections.Apply, d.buffer); err != nil {
			return err
		}
	}
	return corrections.Finish()
}

func (d *Dedup) appendNew(ctx context.Context, hour schema.Hour) error {
	p, err := d.buffer.Partition(hour)
	if err != nil {
		return err
	}
	events, err := d.buffer.NewEvents(hour)
	if err != nil {
		return err
	}
	defer events.Close()
	return d.table.Append(ctx, hour, p.Files, events.Rows, events)
}

// requireAllPublished keeps Flush from reporting success when buffered rows have been lost with their
// spool file, or still wait.
func (d *Dedup) requireAllPublished() error {
	partitions, err := d.buffer.Partitions(schema.Always)
	if err != nil {
		return err
	}
	backlogs, err := d.buffer.Backlogs()
	if err == nil && (len(backlogs) > 0 || slices.ContainsFunc(partitions, func(p *Partition) bool { return p.InDebt })) {
		return fmt.Errorf("%w: some rows that were added cannot be published: %s", ErrDamaged, startAfresh)
	}
	return err
}
