package icebergtest

import (
	"cmp"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	ice "github.com/apache/iceberg-go"
	icetable "github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"
)

// An Engine is another writer of a table on local disk: iceberg-go, with its own encoder and its own commits.
type Engine struct {
	T   testing.TB
	Dir string
}

// Table returns the table as it now is.
func (e Engine) Table() *icetable.Table {
	e.T.Helper()
	table, err := folder(e.Dir).LoadTable(e.T.Context(), icetable.Identifier{"events"})
	require.NoError(e.T, err)
	return table
}

// Commit commits a transaction.
func (e Engine) Commit(change func(*icetable.Transaction) error) {
	e.T.Helper()
	transaction := e.Table().NewTransaction()
	require.NoError(e.T, change(transaction))
	_, err := transaction.Commit(e.T.Context())
	require.NoError(e.T, err)
}

// Update changes only the metadata.
func (e Engine) Update(updates ...icetable.Update) {
	e.T.Helper()
	_, _, err := folder(e.Dir).CommitTable(e.T.Context(), nil, nil, updates)
	require.NoError(e.T, err)
}

// Current returns the id of the snapshot that queries see.
func (e Engine) Current() int64 { return e.Table().CurrentSnapshot().SnapshotID }

// SetCurrent rolls the table back, or forward.
func (e Engine) SetCurrent(snapshot int64) {
	e.T.Helper()
	e.Update(icetable.NewSetSnapshotRefUpdate(icetable.MainBranch, snapshot, icetable.BranchRef, 0, 0, 0))
}

// Expire removes every snapshot that has no tag and heads no branch.
func (e Engine) Expire() {
	e.T.Helper()
	time.Sleep(2 * time.Millisecond)
	e.Commit(func(tx *icetable.Transaction) error {
		return tx.ExpireSnapshots(icetable.WithOlderThan(time.Nanosecond), icetable.WithRetainLast(1))
	})
}

// The two ways to delete.
const (
	CopyOnWrite = icetable.WriteModeCopyOnWrite
	MergeOnRead = icetable.WriteModeMergeOnRead
)

// Delete deletes the rows that have one of some values in a column of text.
func (e Engine) Delete(mode, column string, values ...string) {
	e.T.Helper()
	e.Commit(func(tx *icetable.Transaction) error {
		return cmp.Or(tx.SetProperties(ice.Properties{icetable.WriteDeleteModeKey: mode}), tx.Delete(e.T.Context(), ice.IsIn(ice.Reference(column), values...), nil))
	})
}

// Rewrite writes every row again, into files of the engine's own.
func (e Engine) Rewrite() {
	e.T.Helper()
	rows, err := e.Table().Scan().ToArrowTable(e.T.Context())
	require.NoError(e.T, err)
	defer rows.Release()
	e.Commit(func(tx *icetable.Transaction) error { return tx.OverwriteTable(e.T.Context(), rows, 1024, nil) })
}

// rows makes a batch of a JSON array of objects, which have the table's columns or else the given ones.
func (e Engine) rows(text string, columns ...string) arrow.RecordBatch {
	selected, err := e.Table().Schema(), error(nil)
	if len(columns) > 0 {
		selected, err = selected.Select(true, columns...)
		require.NoError(e.T, err)
	}
	fields, err := icetable.SchemaToArrowSchema(selected, nil, true, false)
	require.NoError(e.T, err)
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, fields, strings.NewReader(text))
	require.NoError(e.T, err)
	return batch
}

// Insert adds rows, given as a JSON array of objects.
func (e Engine) Insert(rows string) {
	e.T.Helper()
	batch := e.rows(rows)
	table := array.NewTableFromRecords(batch.Schema(), []arrow.RecordBatch{batch})
	e.Commit(func(tx *icetable.Transaction) error { return tx.AppendTable(e.T.Context(), table, 1024, nil) })
}

// Upsert takes rows as a JSON array of objects, and has them replace those that have one of some values in a column.
func (e Engine) Upsert(rows, column string, values ...string) {
	e.T.Helper()
	batch := e.rows(rows)
	table := array.NewTableFromRecords(batch.Schema(), []arrow.RecordBatch{batch})
	e.Commit(func(tx *icetable.Transaction) error {
		return tx.OverwriteTable(e.T.Context(), table, 1024, nil, icetable.WithOverwriteFilter(ice.IsIn(ice.Reference(column), values...)))
	})
}

// DeleteByEquality adds a file of equality deletes, as Flink does. The rows are a JSON array of objects with a key, dt and hour.
func (e Engine) DeleteByEquality(key, rows string) {
	e.T.Helper()
	field, _ := e.Table().Schema().FindFieldByName(key)
	batch := e.rows(rows, key, "dt", "hour")
	e.Commit(func(tx *icetable.Transaction) error {
		return tx.CommitEqualityDeletes(e.T.Context(), []int{field.ID}, func(yield func(arrow.RecordBatch, error) bool) { yield(batch, nil) }, nil)
	})
}

// Alter changes the columns.
func (e Engine) Alter(change func(*icetable.UpdateSchema) *icetable.UpdateSchema) {
	e.T.Helper()
	e.Commit(func(tx *icetable.Transaction) error { return change(tx.UpdateSchema(true, false)).Commit() })
}
