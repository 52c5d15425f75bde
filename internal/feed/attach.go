package feed

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"slices"
	"strings"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/ingest"
	"github.com/baler/baler/internal/hive"
	"github.com/baler/baler/internal/holdings"
	"github.com/baler/baler/internal/rejects"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/writer"
)

// drops can be ranged over more than once.
type drops = iter.Seq2[ingest.Drop, error]

// noDrops is for a caller that has not looked for any.
var noDrops drops

// attach takes the table's lock, binds the state to the table, and settles any publication that was
// interrupted. If neither table nor feed names the columns it infers them from samples, and if
// those have no rows it leaves f.table nil.
func (f *Feed) attach(ctx context.Context, samples drops) error {
	if f.table != nil {
		err := f.table.Renew()
		if !errors.Is(err, writer.ErrLockLost) {
			return err
		}
		f.detach()
	}
	// Whatever can be refused is refused before the first write.
	var inferred schema.Columns
	def, _, err := f.define(func() (_ schema.Columns, err error) {
		if samples == nil {
			return nil, ingest.ErrNoRows
		}
		if inferred, err = f.infer(samples); errors.Is(err, ingest.ErrNoRows) && f.def() != nil {
			inferred, err = f.def().Columns, nil // the table is gone with all its drops, which must not pass in silence
		}
		return inferred, err
	})
	if errors.Is(err, ingest.ErrNoRows) {
		return nil
	}
	if err == nil {
		_, unlisted := holdings.List(f.tableFS)
		err = cmp.Or(f.requireOwnState(def), unlisted, rejects.Check(f.tableFS), f.checkHive(ctx, def))
	}
	if err != nil {
		return err
	}
	p := f.cfg.Parquet
	f.table, err = writer.Open(f.tableFS, f.claim(), writer.Options{Size: int64(f.cfg.Flush.Size), Compression: p.Compression, Dictionary: p.Dictionary})
	if err != nil {
		return err
	}
	f.releaseFormerLock()
	// Another baler may have written the table before the lock was ours.
	f.stock = &inventory{
		files:  publishedFiles{f.tableFS, f.table, f.def, f.log, func() *setbacks { return f.setbacks }},
		buffer: f.buffer, log: f.log, compared: map[schema.Hour]bool{}, strangers: map[schema.Hour][]stranger{},
	}
	def, gone, err := f.define(func() (schema.Columns, error) { return inferred, nil })
	if err == nil && gone {
		err = f.expectLoss()
	}
	if err == nil {
		err = f.bind(def)
	}
	if err == nil {
		err = f.buffer.Recover(f.table.Recover)
	}
	if err == nil {
		err = f.settleRebuild()
	}
	if err == nil {
		_, err = f.stock.compare(nothing)
	}
	if err != nil {
		f.detach()
	}
	return err
}

// detach has the next attach start afresh. The lock stays until then, so that a failure does not give
// the table away to a rival.
func (f *Feed) detach() {
	if f.table != nil {
		f.table.Rest()
		f.former, f.table, f.stock = f.table, nil, nil
	}
}

func (f *Feed) releaseFormerLock() {
	if former := f.former; former != nil {
		f.former = nil
		_ = former.Close() // a lock that stays behind is taken over
	}
}

// nothing is the empty range.
var nothing = schema.Range{From: schema.Always.To, To: schema.Always.From}

// define returns the definition that the table is to have. gone means that this is the state's
// table, of which nothing is left.
func (f *Feed) define(infer func() (schema.Columns, error)) (def *schema.Table, gone bool, err error) {
	old := f.def()
	stored, err := writer.Definition(f.tableFS)
	if err == nil {
		if old != nil && old.ID == stored.ID && old.Extends(stored) { // a backup lacks the columns that came later
			stored.Columns = old.Columns
		}
		def, err = f.cfg.Define(stored, nil)
		return def, false, err
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return nil, false, err
	}
	backlogs, err := f.buffer.Backlogs()
	if err != nil {
		return nil, false, err
	}
	if len(backlogs) > 0 { // the buffered rows can go into the next table, if that has their columns
		def, _ = f.cfg.Define(old, nil)
	}
	if def == nil {
		var inferred schema.Columns
		if len(f.cfg.Columns) == 0 {
			if inferred, err = infer(); err != nil {
				return nil, false, err
			}
		}
		if def, err = f.cfg.Define(nil, inferred); err != nil {
			return nil, false, err
		}
	}
	if old != nil && sameMeaning(def, old) {
		def, err = f.cfg.Define(old, nil)
		return def, true, err
	}
	def.ID = rand.Text()
	return def, false, f.requireDropsToStartOver()
}

// infer samples evenly among the first drops.
func (f *Feed) infer(found drops) (schema.Columns, error) {
	const among, samples = 5000, 50
	var first, chosen []ingest.Drop
	for drop, err := range found {
		if err != nil && !ingest.Skippable(err) {
			return nil, err
		}
		if err == nil && drop.Size > 0 {
			first = append(first, drop)
		}
		if len(first) == among {
			break
		}
	}
	for some := range slices.Chunk(first, len(first)/samples+1) {
		chosen = append(chosen, some[0])
	}
	columns, err := ingest.Infer(f.landingFS, chosen, f.cfg)
	if errors.Is(err, ingest.ErrNoRows) && len(chosen) < len(first) {
		return ingest.Infer(f.landingFS, first, f.cfg)
	}
	return columns, err
}

func (f *Feed) bind(def *schema.Table) (err error) {
	if err := f.table.Define(def); err != nil {
		return err
	}
	old := f.def()
	if old == nil || old.ID != def.ID {
		f.introduce(def)
	}
	backlogs, err := f.buffer.Backlogs()
	switch {
	case err != nil:
	case len(backlogs) > 0 && !def.Extends(old):
		err = fmt.Errorf("%w that is now at %s", errMisfit, f.tableFS)
	case old == nil || old.ID == def.ID && def.Extends(old):
		f.change(func() { err = f.buffer.Bind(def) })
	default:
		f.log.Warn("this is another table than the state knew; reading every drop again", "table", f.tableFS.String())
		f.landing.Rescan()
		f.change(func() { err = f.buffer.Restart(def, f.intact) })
	}
	if err == nil {
		f.recordBinding()
	}
	return err
}

// introduce shows a table that is new to the state, with all that was inferred or assumed.
func (f *Feed) introduce(def *schema.Table) {
	if len(f.cfg.Columns) == 0 {
		var columns []string
		for _, c := range def.Columns {
			columns = append(columns, c.String())
		}
		f.log.Info("the feed names no columns, so the table keeps these", "columns", strings.Join(columns, ", "))
	}
	if def.OrderBy == "" && !def.KeepFirst && !f.cfg.Given("dedup.order_by") {
		f.log.Warn("no order_by column, so the copy read last wins; name one with --order-by or dedup.order_by")
	}
}

func (f *Feed) intact(drop string, record *buffer.Record) (bool, error) {
	entry, err := f.landingFS.Stat(drop)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil && record.Describes(entry), err
}

// checkHive refuses a Hive table that disagrees with the feed. An outage is no reason to wait.
func (f *Feed) checkHive(ctx context.Context, def *schema.Table) error {
	if f.hive == nil {
		return nil
	}
	if mismatch, ok := errors.AsType[*hive.MismatchError](f.hive.Check(ctx, def)); ok {
		return mismatch
	}
	return nil
}

// addColumns appends columns that a drop has and the table lacks.
func (f *Feed) addColumns(drop string, names []string) error {
	if f.table == nil {
		return fmt.Errorf("%s has new columns, and waits until the table can be reached", drop)
	}
	def := *f.def()
	def.Columns = slices.Clone(def.Columns)
	for _, name := range names {
		def.Columns = append(def.Columns, schema.Column{Name: name})
	}
	if err := f.bind(&def); err != nil {
		return err
	}
	f.log.Warn("new columns were added to the table as strings", "columns", strings.Join(names, ", "), "drop", drop)
	f.change(func() { f.health.drift.added(names, f.env.Now()) })
	return nil
}
