package iceberg

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	ice "github.com/apache/iceberg-go"
	icetable "github.com/apache/iceberg-go/table"
)

const (
	// Manifests of fewer than smallManifest files are merged once there are mergeAt of them, but for the
	// busyManifests that were written last, which the next commits would split again.
	smallManifest = 500
	mergeAt       = 8
	busyManifests = 4
)

// Tidy merges small manifests, expires snapshots, and removes the files of baler's that only those had.
func (t *Table) Tidy(ctx context.Context) error {
	if t.untidy {
		t.untidy = false
		if err := t.settleEarlierCommits(ctx); err != nil {
			return err
		}
	}
	if err := t.mergeManifests(ctx); err != nil {
		return err
	}
	// A REST catalog cannot be asked to refuse an expiry because of a tag that is new, so the tags must be fresh.
	if err := t.Renew(ctx); err != nil {
		return err
	}
	return t.expire(ctx)
}

func (t *Table) mergeManifests(ctx context.Context) error {
	d, err := t.newDraft(ctx, "manifests")
	if err != nil {
		return err
	}
	small := slices.DeleteFunc(slices.Clone(d.manifests), func(m ice.ManifestFile) bool {
		return m.ManifestContent() != ice.ManifestContentData || m.PartitionSpecID() != d.parent.spec || m.AddedDataFiles()+m.ExistingDataFiles() >= smallManifest
	})
	if len(small) < mergeAt+busyManifests {
		return nil
	}
	slices.SortStableFunc(small, func(a, b ice.ManifestFile) int { return cmp.Compare(a.SequenceNum(), b.SequenceNum()) })
	small = small[:len(small)-busyManifests]
	// In order of days, so that a filter on dt skips most of the merged ones.
	slices.SortStableFunc(small, func(a, b ice.ManifestFile) int {
		firstOfA, _ := d.parent.daysOf(a)
		firstOfB, _ := d.parent.daysOf(b)
		return strings.Compare(firstOfA, firstOfB)
	})
	merged := new(manifest)
	for i, m := range small {
		entries, err := d.take(ctx, m)
		if merged.kept = append(merged.kept, entries...); err == nil && (len(merged.kept) >= smallManifest || i == len(small)-1) {
			err, merged = d.addManifest(merged), new(manifest)
		}
		if err != nil {
			return err
		}
	}
	return d.submit(ctx, icetable.OpReplace)
}

// expire counts a snapshot's age from when it ceased to be the current one, since a query may have begun just before.
func (t *Table) expire(ctx context.Context) error {
	base, keep := t.base, t.cfg.Iceberg.KeepSnapshots.Duration
	if !base.Properties().GetBool("gc.enabled", true) {
		return nil
	}
	retained := 1
	recent := func(milliseconds int64) bool { return time.Since(time.UnixMilli(milliseconds)) <= keep }
	for s := range base.lineage(base.current) {
		if !recent(s.TimestampMs) {
			break
		}
		retained++
	}
	// The library chooses, by the retention of each branch and tag too. It would also delete other writers' files.
	plan := icetable.New(nil, base.Metadata, "", nil, nil).NewTransaction()
	if err := plan.ExpireSnapshots(icetable.WithOlderThan(keep), icetable.WithRetainLast(retained), icetable.WithPostCommit(false)); err != nil {
		return err
	}
	planned, err := plan.StagedTable()
	if err != nil {
		return err
	}
	c := t.newCommit()
	c.Expires = map[int64]string{}
	for _, s := range base.Snapshots() {
		if planned.SnapshotByID(s.SnapshotID) == nil && s.SnapshotID != base.tagged.SnapshotID {
			c.Expires[s.SnapshotID] = s.ManifestList
		}
	}
	// Only the log tells when a rollback replaced a snapshot.
	for log, i := slices.Collect(base.SnapshotLogs()), 1; i < len(log); i++ {
		if recent(log[i].TimestampMs) {
			delete(c.Expires, log[i-1].SnapshotID)
		}
	}
	if len(c.Expires) == 0 {
		return nil
	}
	for name, ref := range base.Refs() {
		if name != icetable.MainBranch && name != acceptedTag {
			c.requires = append(c.requires, icetable.AssertRefSnapshotID(name, &ref.SnapshotID))
		}
	}
	c.updates = []icetable.Update{icetable.NewRemoveSnapshotsUpdate(slices.Sorted(maps.Keys(c.Expires)), false)}
	return t.submit(ctx, c)
}
