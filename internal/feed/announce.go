package feed

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/internal/hive"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
)

const onPublishTimeout = 5 * time.Minute

// announce seals the partitions in a range that are complete, and tells the metastore and
// on_publish of every partition that has changed. Each is owed until it has succeeded once, so a
// failure there is only noted.
func (f *Feed) announce(ctx context.Context, complete schema.Range) error {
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
	var sealed, changed []schema.Hour
	for _, p := range partitions {
		if _, waits := waiting[p.Hour]; p.Blocked.Unwritable != "" && !waits && p.Sealed && f.setbacks.causes[p.Hour] == nil {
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
			changed = append(changed, p.Hour)
		}
	}
	if err := f.buffer.Mark(sealed, func(p *buffer.Partition) { p.Sealed = true }); err != nil {
		return err
	}
	if len(changed) == 0 || f.written == nil && f.health.announceFailed && !f.every(f.cfg.Input.Poll.Duration, "announce") {
		return nil
	}
	err = f.tell(ctx, changed)
	f.change(func() { f.health.announceFailed = err != nil })
	if err != nil {
		f.log.Warn("published partitions are not announced yet, and will be tried again", "partitions", len(changed), "cause", err)
		return nil
	}
	return f.buffer.Mark(changed, func(p *buffer.Partition) { p.Announced, p.Emptied = true, false })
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

func (f *Feed) tell(ctx context.Context, partitions []schema.Hour) error {
	if f.hive != nil {
		err := f.hive.Register(ctx, f.def(), partitions)
		if errors.Is(err, hive.ErrNoTable) {
			return fmt.Errorf("%w; create it with `baler hive ddl --apply`", err)
		}
		if err != nil {
			return err
		}
	}
	if len(f.cfg.OnPublish) == 0 {
		return nil
	}
	var dirs strings.Builder
	for _, p := range partitions {
		dirs.WriteString(f.def().Layout().Dir(p) + "\n")
	}
	ctx, cancel := context.WithTimeout(ctx, onPublishTimeout)
	defer cancel()
	command := exec.CommandContext(ctx, f.cfg.OnPublish[0], f.cfg.OnPublish[1:]...)
	command.Env = append(os.Environ(), "BALER_FEED="+f.cfg.Name, "BALER_TABLE="+f.cfg.Table, "BALER_HIVE_TABLE="+f.cfg.Hive.Table)
	command.Stdin, command.WaitDelay = strings.NewReader(dirs.String()), time.Second
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("on_publish: %w: %.500s", err, output)
	}
	return nil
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
