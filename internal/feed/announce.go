package feed

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/internal/hive"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
)

// announce seals the partitions in a range that are complete, and tells the metastore and
// on_publish of every partition that has changed. Each is owed until it has succeeded once, so a
// failure there is only noted.
func (f *Feed) announce(ctx context.Context, complete schema.Range) error {
	// A command waits for on_publish, and a sidecar's pass does not.
	waits := f.written != nil || !f.health.running
	if waits || !f.onPublish.running() {
		if err := f.awaitOnPublish(ctx); err != nil {
			return err
		}
	}
	partitions, err := f.buffer.Partitions(schema.Always)
	if err != nil {
		return err
	}
	backlogs, err := f.buffer.Backlogs()
	if err != nil {
		return err
	}
	waiting := map[schema.Hour]buffer.Backlog{}
	for _, b := range backlogs {
		waiting[b.Partition] = b
	}
	var sealed []schema.Hour
	var changed []*buffer.Partition
	for _, p := range partitions {
		if _, buffered := waiting[p.Hour]; p.Blocked.Unwritable != "" && !buffered && p.Sealed && f.setbacks.causes[p.Hour] == nil {
			if err := f.confine(p.Hour, nil); err != nil { // nothing is left to write there
				return err
			}
		}
		if len(p.Files) == 0 && !p.Emptied {
			continue
		}
		if !p.Sealed && p.Loss.Size() == 0 && waiting[p.Hour].Rows() == 0 && complete.Has(p.Hour) && complete.Has(p.Hour+f.def().Layout().Step()-1) {
			blocked, err := f.holdsBack(p.Hour)
			if err == nil && !blocked {
				err, sealed = f.confine(p.Hour, f.seal(p.Hour)), append(sealed, p.Hour)
			}
			if err != nil {
				return err
			}
		}
		if !p.Announced && f.announces() {
			changed = append(changed, p)
		}
	}
	if err := f.buffer.Mark(sealed, func(p *buffer.Partition) { p.Sealed = true }); err != nil {
		return err
	}
	if len(changed) == 0 || f.onPublish != nil || f.written == nil && f.health.announceFailed && !f.every(f.cfg.Input.Poll.Duration, "announce") {
		return nil
	}
	if err := f.register(ctx, changed); err != nil || len(f.cfg.OnPublish) == 0 {
		return f.noteAnnounced(changed, err)
	}
	if f.onPublish = startOnPublish(f.cfg, f.def().Layout(), changed); !waits {
		return nil
	}
	return f.awaitOnPublish(ctx)
}

func (f *Feed) awaitOnPublish(ctx context.Context) error {
	run := f.onPublish
	if f.onPublish = nil; run == nil {
		return nil
	}
	return f.noteAnnounced(run.partitions, run.wait(ctx))
}

// noteAnnounced leaves owed the partitions whose files have changed since they were told of.
func (f *Feed) noteAnnounced(told []*buffer.Partition, failure error) error {
	f.change(func() { f.health.announceFailed = failure != nil })
	if failure != nil {
		f.tasks["announce"] = f.env.Now()
		f.log.Warn("published partitions are not announced yet, and will be tried again", "partitions", len(told), "cause", failure)
		return nil
	}
	files := map[schema.Hour][]schema.File{}
	for _, p := range told {
		files[p.Hour] = p.Files
	}
	return f.buffer.Mark(slices.Sorted(maps.Keys(files)), func(p *buffer.Partition) {
		if slices.Equal(p.Files, files[p.Hour]) {
			p.Announced, p.Emptied = true, false
		}
	})
}

func (f *Feed) announces() bool { return f.cfg.Hive.Metastore != "" || len(f.cfg.OnPublish) > 0 }

// seal looks first, so as not to bring back a folder that a retention job has removed.
func (f *Feed) seal(p schema.Hour) error {
	dir := f.def().Layout().Dir(p)
	entries, err := f.tableFS.List(dir)
	if errors.Is(err, fs.ErrNotExist) || slices.ContainsFunc(entries, func(e storage.Entry) bool { return e.Name == "_SUCCESS" }) {
		return nil
	}
	if err != nil {
		return err
	}
	return f.table.Put(path.Join(dir, "_SUCCESS"), func(io.Writer) error { return nil })
}

func (f *Feed) register(ctx context.Context, partitions []*buffer.Partition) error {
	if f.hive == nil {
		return nil
	}
	var hours []schema.Hour
	for _, p := range partitions {
		hours = append(hours, p.Hour)
	}
	err := f.hive.Register(ctx, f.def(), hours)
	if errors.Is(err, hive.ErrNoTable) {
		return fmt.Errorf("%w; create it with `baler hive ddl --apply`", err)
	}
	return err
}

// completeThrough returns the last hour whose period and grace are over, and before which no row
// is unpublished. sealable is the same but for partitions that are held back, which hold up no other.
func (f *Feed) completeThrough() (through, sealable schema.Hour, err error) {
	layout := f.def().Layout()
	open := schema.HourOf(f.env.Now().Add(-f.cfg.Flush.Grace.Duration).In(layout.Zone))
	if unread, found := f.landing.Waiting(); found {
		open = min(open, unread)
	}
	through, sealable = layout.Partition(open)-1, layout.Partition(open)-1
	unknown, err := f.unknown()
	if err != nil {
		return 0, 0, err
	}
	backlogs, err := f.buffer.Backlogs()
	for _, b := range backlogs {
		if b.Rows() > 0 {
			through = min(through, b.Partition-1)
		}
		if b.Rows() > 0 && f.setbacks.causes[b.Partition] == nil && !slices.ContainsFunc(unknown, f.def().Around(b.Partition).Overlaps) {
			sealable = min(sealable, b.Partition-1)
		}
	}
	return through, sealable, err
}
