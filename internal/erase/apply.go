package erase

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/internal/parquet"
	"github.com/baler/baler/internal/pipeline"
	"github.com/baler/baler/internal/report"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/spread"
	"github.com/baler/baler/internal/stage"
	"github.com/baler/baler/internal/state"
	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/storage/local"
)

// An erasure is one run of Apply. What it has done outlasts each attempt.
type erasure struct {
	*search
	Options
	job *pipeline.Job
	// stages belong to the attempt under way.
	stages *pipeline.Stages
	// next is the first partition that is still to be searched.
	next schema.Hour
	show func(done, total int)
}

// Apply erases from the table, the buffer, the log of rejects and all that was set aside. The drops are left to
// FindInDrops. takeIn takes in what has landed. It can be interrupted and run again.
func Apply(ctx context.Context, job *pipeline.Job, o Options, takeIn func(), show func(done, total int)) (*report.Erasure, error) {
	e := &erasure{Options: o, job: job, next: schema.Always.From, show: show}
	var refusal error
	err := job.Attempt(ctx, func() (err error) {
		if e.search == nil {
			// Pause fails if the table was detached meanwhile, which does no harm before it is attached.
			_ = job.Pause(takeIn)
		}
		if e.stages, err = job.Attach(ctx, nil); e.stages == nil {
			return cmp.Or(err, fmt.Errorf("%s holds no table to erase from", job.Config().Table))
		}
		if e.search == nil {
			if e.search, refusal = newSearch(job.Config(), e.stages.Buffer.Table(), o); refusal != nil {
				return nil // it is no reason for the feed to start over
			}
		}
		return e.run(ctx)
	})
	if err = cmp.Or(refusal, err); stage.Stopped(err) {
		return nil, err
	}
	e.report.Applied = true
	return e.report, nil // whatever was held back is among the holders
}

func (e *erasure) run(ctx context.Context) error {
	e.def = e.stages.Buffer.Table()
	for _, step := range []func(context.Context) error{
		e.stages.Retirer.RemoveLeftovers, e.catchUp, e.eraseEvents, e.scrubBuffer, e.scrubRejects, e.deleteAside, e.deleteStaged, e.expireSnapshots,
	} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return e.stages.Announce(ctx, schema.Never, e.job.Pause)
}

// catchUp brings every event that baler knows of into the table's files, where one search finds it.
func (e *erasure) catchUp(ctx context.Context) error {
	if _, err := e.stages.Inventory.Compare(ctx, schema.Always); err != nil {
		return err
	}
	if err := e.stages.Mender.TryAgain(ctx, schema.Always, false); err != nil {
		return err
	}
	return e.stages.FlushAll(ctx)
}

// eraseEvents lets a sidecar publish after each partition.
func (e *erasure) eraseEvents(ctx context.Context) error {
	partitions, err := e.stages.Buffer.Partitions(schema.Always)
	for i := 0; err == nil && i < len(partitions); i++ {
		hour := partitions[i].Hour
		if hour < e.next {
			continue
		}
		if err = e.eraseFrom(ctx, hour); errors.Is(err, parquet.ErrFrozen) {
			e.report.MayHold("partition", e.def.Layout().Dir(hour), err.Error())
		} else if err != nil {
			return err
		}
		e.next = hour + 1
		err = cmp.Or(e.job.Pause(func() { e.show(i+1, len(partitions)) }), ctx.Err())
	}
	return err
}

// eraseFrom records the keys before it takes the rows, so that no event is ever absent and free to come back.
func (e *erasure) eraseFrom(ctx context.Context, hour schema.Hour) error {
	v, flusher := e.stages.Inventory, e.stages.Flusher
	unfinished := flusher.FinishErasure(ctx, hour)
	if unfinished != nil && !errors.Is(unfinished, parquet.ErrFrozen) {
		return unfinished
	}
	held, heldErr := flusher.HoldsBack(hour)
	p, err := v.Buffer.Partition(hour)
	if err = cmp.Or(heldErr, err); err != nil {
		return err
	}
	if held {
		e.report.MayHold("partition", e.def.Layout().Dir(hour), "it is held back: "+cmp.Or(p.Blocked.Cause(), fmt.Sprint(v.Setbacks.Causes[hour])))
		return nil
	}
	if p.Loss.Size() > 0 || p.Removed && p.InDebt {
		e.report.MayHold("partition", e.def.Layout().Dir(hour), "it lacks events that may come back: erase again if they do")
	}
	found, err := e.inPartition(ctx, v.Table, hour, p.Files)
	if err != nil {
		return flusher.Confine(ctx, hour, err)
	}
	if found.events == 0 {
		return unfinished
	}
	if err := v.Tombstones.EraseEvents(ctx, v.Table, hour, found.keys); err != nil {
		return err
	}
	e.count(found)
	return cmp.Or(flusher.Purge(ctx, hour, found.files), unfinished)
}

// scrubBuffer flushes once more, for the retries that have come meanwhile. Only rows that cannot be published are then left.
func (e *erasure) scrubBuffer(ctx context.Context) error {
	moment, err := e.stages.Buffer.Moment()
	if err == nil {
		err = e.stages.FlushAll(ctx)
	}
	if err == nil {
		bar := func(home schema.Hour, keys []schema.Key) error { return e.stages.Inventory.Bar(ctx, home, keys) }
		err = e.stages.Buffer.ScrubParked(e.matches, bar)
	}
	if err != nil {
		return err
	}
	waiting, err := moment.Backlogs()
	for _, b := range waiting {
		e.report.MayHold("state", e.job.State.Dir(), fmt.Sprintf("rows for %s are held back in the buffer", b.Partition))
	}
	for _, dir := range state.Stranded(e.job.State.Dir()) {
		e.report.MayHold("state", dir, "it has buffered rows for this table")
	}
	return cmp.Or(err, e.stages.Inventory.Record(ctx))
}

const unlessAccepted = "may be the only copy of what the feed has lost: restore or accept the loss, and erase again"

// deleteAside keeps what may be an only copy.
func (e *erasure) deleteAside(ctx context.Context) error {
	records, stateDir := e.stages.Inventory.Table.Records(ctx), e.job.State.Dir()
	inTable, tableErr := e.inAside(ctx, records)
	inState, stateErr := buffer.SpoolsAside(stateDir)
	overview, err := e.job.Overview()
	if err = cmp.Or(tableErr, stateErr, err); err != nil {
		return err
	}
	s := overview.Status
	needed := s.Lost+s.LostRejects+len(s.Blocked) > 0 || e.stages.Inventory.Setbacks.Drops != nil
	remove := func(fsys storage.FS, names []string) error {
		for _, name := range names {
			if place := fsys.String() + "/" + name; needed {
				e.report.MayHold("file", place, "it was set aside, and "+unlessAccepted)
			} else if err := cmp.Or(storage.Remove(fsys, name), fsys.SyncDir(path.Dir(name))); err != nil {
				return err
			} else {
				e.report.SetAside = append(e.report.SetAside, place)
			}
		}
		return nil
	}
	if err := e.stages.Inventory.Table.Renew(ctx); err != nil { // a baler that has lost the table cannot vouch for it
		return err
	}
	return cmp.Or(remove(records, inTable), remove(local.Dir(stateDir), inState))
}

// deleteStaged removes what the tasks of an unfinished replay have made. They can make it again.
func (e *erasure) deleteStaged(ctx context.Context) error {
	return spread.Clear(ctx, e.stages.Inventory.Table, schema.Always)
}

func (e *erasure) expireSnapshots(ctx context.Context) error {
	keep := e.job.Config().Iceberg.KeepSnapshots.Duration
	if e.ExpireSnapshots {
		keep = 0
	}
	past, err := e.stages.Inventory.Table.Expire(ctx, keep)
	if past.OthersIn != "" {
		e.report.MayHold("file", past.OthersIn, "other engines have written manifests and data files, which baler never deletes: have one rewrite the manifests, and remove the orphan files")
	}
	if e.report.Snapshots = past.Snapshots; past.Snapshots == 0 {
		return err
	}
	if e.report.ExpireAt = time.Now().Add(keep).Truncate(time.Second).Add(time.Second); len(past.KeptBy) > 0 {
		e.report.MayHold("snapshot", strings.Join(past.KeptBy, ", "), "it keeps earlier snapshots from expiring")
	}
	return err
}
