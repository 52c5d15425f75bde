package history

import (
	"fmt"
	"math/rand/v2"
	"slices"

	icetable "github.com/apache/iceberg-go/table"

	"github.com/baler/baler/internal/testing/feedtest"
	"github.com/baler/baler/internal/testing/icebergtest"
)

// From firstIceberg on, the seeds give histories of an Iceberg table, which another engine writes too.
const firstIceberg = 3_000_000

// icebergMishaps leave out those that only mean something where readers go by the folders.
var icebergMishaps = []*action{
	{3, (*world).loseFile}, {2, (*world).damageFile}, {2, (*world).restoreFile},
	{1, (*world).loseTable}, {3, (*world).restoreTable}, {1, (*world).damageRecords},
	{3, (*world).loseState}, {3, (*world).restoreState}, {2, (*world).damageDatabase}, {1, (*world).damageSpool},
}

var otherWriters = []*action{{5, (*world).deleteEvents}, {3, (*world).rewriteFiles}, {2, (*world).rollBack}}

// formatKeys has snapshots expire at once, so that a file which is removed too soon is missed.
func (w *world) formatKeys() string {
	switch w.catalog {
	case "":
		return ""
	case "rest":
		catalog := icebergtest.NewCatalog(w.t, func() string { return w.path("table") })
		catalog.Around = w.machine.Catalog
		return fmt.Sprintf("format: iceberg\n    iceberg: {catalog: '%s', table: analytics.events, keep_snapshots: %s}", catalog.URL, w.keepSnapshots())
	}
	return fmt.Sprintf("format: iceberg\n    iceberg: {keep_snapshots: %s}", w.keepSnapshots())
}

func (w *world) keepSnapshots() string {
	return map[bool]string{true: "1ns", false: "3d"}[w.retain == "0s" && w.fileSize == "200MB"]
}

// engine returns nil unless another engine could read every row of the table.
func (w *world) engine() *icebergtest.Engine {
	if len(w.rows()) == 0 || len(w.damagedFiles()) > 0 || len(listFiles(w.path("table"))) > len(dataFiles(w.path("table"))) {
		return nil
	}
	return &icebergtest.Engine{T: w.t, Dir: w.path("table")}
}

func (w *world) deleteEvents(r *rand.Rand) string {
	engine := w.engine()
	if engine == nil {
		return ""
	}
	var standing []string
	for _, row := range w.rows() {
		standing = append(standing, row.key)
	}
	slices.Sort(standing)
	keys, mode := []string{pick(r, standing...), pick(r, standing...)}, pick(r, icebergtest.CopyOnWrite, icebergtest.MergeOnRead)
	if slices.ContainsFunc(listFiles(engine.Dir), func(f feedtest.File) bool { return f.Deleted != "" }) {
		mode = icebergtest.MergeOnRead // since this engine's copy would bring the rows that were deleted before back
	}
	w.happened["expiry"] = true // the keys of a partition that another engine has changed leave the seen-index
	engine.Delete(mode, "event_id", keys...)
	for _, key := range keys {
		w.deleted[key] = true
		delete(w.floor, key)
	}
	return fmt.Sprint("another engine deletes ", keys, " by ", mode)
}

func (w *world) rewriteFiles(*rand.Rand) string {
	engine := w.engine()
	if engine == nil {
		return ""
	}
	engine.Rewrite()
	w.happened["expiry"] = true
	return "another engine rewrites every file"
}

func (w *world) rollBack(r *rand.Rand) string {
	engine := w.engine()
	if engine == nil {
		return ""
	}
	table := engine.Table()
	ancestors := icetable.AncestorsOf(table.CurrentSnapshot().SnapshotID, table.SnapshotByID)
	if len(ancestors) < 2 {
		return ""
	}
	return w.harmTable("rollback", func() string {
		back := 1 + r.IntN(len(ancestors)-1)
		engine.Commit(func(tx *icetable.Transaction) error { return tx.RollbackToSnapshot(ancestors[back].SnapshotID) })
		return fmt.Sprint("another engine rolls back ", back, " snapshots")
	})
}

// doubtDeletions is for a mishap to the table, which may undo a deletion or hide which events it took.
func (m *model) doubtDeletions() {
	for key := range m.deleted {
		m.deleted[key] = false
	}
}

func (w *world) checkDeletedStayAway(events map[string]*eventCopy) {
	for key, surely := range w.deleted {
		demand(!surely || events[key] == nil, "a deleted event stays away", "%v is back", events[key])
	}
}
