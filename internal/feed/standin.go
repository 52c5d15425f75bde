package feed

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/writer"
)

// scratchDir, in a state's folder, holds the state of a stand-in, and what a dry run writes.
const scratchDir = "scratch"

func (f *Feed) scratch() string { return filepath.Join(f.state.dir, scratchDir) }

// withStandIn gives use a replay like r, but of a feed that has the scratch state, writes to an
// overlay of the table, removes no drop and tells no one. The scratch state is gone afterwards.
func (r *replay) withStandIn(table *storage.Overlay, log *slog.Logger, use func(*replay) error) error {
	defer os.RemoveAll(r.scratch())
	cfg, env := *r.cfg, r.env
	cfg.Hive, cfg.OnPublish, cfg.Input.AfterPublish = config.Hive{}, nil, "keep"
	env.Log = log
	env.Open = func(location string, options storage.Options) (storage.FS, error) {
		if location == cfg.Table {
			return table, nil
		}
		return r.env.Open(location, options)
	}
	f, err := Open(&cfg, r.scratch(), env)
	if err != nil {
		return err
	}
	return errors.Join(use(f.newReplay(r.ReplayOptions, r.courtesy, r.show)), f.Close())
}

// rehearse is a dry run: the replay itself, by a stand-in with a copy of the state.
func (r *replay) rehearse(ctx context.Context) (s *Summary, err error) {
	table := &storage.Overlay{
		Base: r.tableFS, Changes: storage.Local{Root: r.scratch()}, Dir: "table",
		Hides: func(name string) bool { return name == writer.Locks },
	}
	err = r.attempt(func() error {
		if err := errors.Join(os.RemoveAll(r.scratch()), r.buffer.CopyTo(StateDir(r.scratch(), r.cfg))); err != nil {
			return err
		}
		return r.withStandIn(table, r.env.Log.With("dry_run", true), func(standIn *replay) (err error) {
			// A sidecar must not replace the files that the stand-in has made others of.
			r.held = standIn.hasWritten
			defer func() { r.held = nil }()
			if !r.Rebuild { // which reads its files again
				standIn.passed = standIn.hollower(filepath.Join(r.scratch(), table.Dir))
			}
			if s, err = standIn.run(ctx); s != nil {
				s.DryRun, s.Planned = true, s.written
			}
			return err
		})
	})
	return s, err
}

func (r *replay) hasWritten(p schema.Hour) bool {
	known, err := r.buffer.Partition(p)
	return err != nil || slices.ContainsFunc(known.Files, func(f schema.File) bool { _, is := r.written[f.Name]; return is })
}

// hollower frees the disk of what a dry run has written to a folder and is done with, so that it
// needs room for a window and not for the range. The files keep their size and time.
func (r *replay) hollower(dir string) func(before schema.Hour) error {
	from := schema.Always.From
	return func(before schema.Hour) error {
		// Rows that wait may be routed again, which reads the keys within their window.
		backlogs, err := r.buffer.Backlogs()
		if err != nil {
			return err
		}
		for _, b := range backlogs {
			if window := r.def().Around(b.Partition); window.To >= from {
				before = min(before, window.From)
			}
		}
		partitions, err := r.buffer.Partitions(schema.Range{From: from, To: before - 1})
		for _, p := range partitions {
			for _, file := range p.Files {
				if written, is := r.written[file.Name]; is {
					name, at := filepath.Join(dir, written.Partition, file.Name), time.Unix(0, file.Modified)
					err = errors.Join(err, os.Truncate(name, 0), os.Truncate(name, file.Size), os.Chtimes(name, at, at))
				}
			}
		}
		from = max(from, before)
		return err
	}
}
