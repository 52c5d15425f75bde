package flush

import (
	"slices"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/internal/schema"
)

// Due is what a partition is due for.
type Due struct {
	FullFiles, AllRows, Corrections bool
	// Open means that more rows are expected soon.
	Open bool
}

// Any reports whether a backlog has rows of a kind that is due.
func (d Due) Any(b buffer.Backlog) bool {
	return b.Rows() > 0 && (d.FullFiles || d.AllRows) || b.Retries > 0 && d.Corrections
}

// A Schedule says what each partition is due for.
type Schedule func(buffer.Backlog) Due

// Only is the schedule by which some partitions are due for everything, and the others for nothing.
func Only(wanted func(schema.Hour) bool) Schedule {
	return func(b buffer.Backlog) Due { return Due{AllRows: wanted(b.Partition), Corrections: wanted(b.Partition)} }
}

// Everything is the schedule of `baler flush`.
func Everything(buffer.Backlog) Due { return Due{AllRows: true, Corrections: true} }

// OnTime is the sidecar's schedule.
func (f *Flusher) OnTime(b buffer.Backlog) Due {
	if f.Reserved.IsLoading(b.Partition) {
		return Due{}
	}
	layout, now := f.Buffer.Table().Layout(), f.Now()
	return Due{
		FullFiles: b.Full(f.Config, f.Publisher.RowBytes()), AllRows: b.Overdue(f.Config, layout, now),
		Corrections: b.CorrectionsDue(f.Config, layout, now), Open: now.Before(layout.End(b.Partition).Add(f.Config.Grace.Duration)),
	}
}

// A Reservation keeps all flushes away from the partitions that a job's work rests on.
type Reservation struct {
	// Holds is nil unless a rebuild or a dry run is under way.
	Holds func(schema.Hour) bool
	// Remaking has the range that a rebuild is making again, whose keys cannot be known meanwhile.
	Remaking []schema.Range
	// Loading has the range that a replay is filling from folders that the sidecar does not watch. The
	// sidecar leaves it to the replay to flush and seal those partitions.
	Loading []schema.Range
}

// IsLoading reports whether a partition is among the Loading.
func (r *Reservation) IsLoading(p schema.Hour) bool {
	return slices.ContainsFunc(r.Loading, func(loading schema.Range) bool { return loading.Has(p) })
}

// Has reports whether a partition is reserved.
func (r *Reservation) Has(p schema.Hour) bool { return r.Holds != nil && r.Holds(p) }

// Unrouted counts the rows that have no home yet.
func Unrouted(backlogs []buffer.Backlog) (rows int) {
	for _, b := range backlogs {
		rows += b.Unrouted
	}
	return rows
}

// SameRows reports whether a flush has left as many rows waiting as there were, in every stage.
func SameRows(a, b []buffer.Backlog) bool {
	return slices.EqualFunc(a, b, func(a, b buffer.Backlog) bool {
		return a.Partition == b.Partition && a.Unrouted == b.Unrouted && a.New == b.New && a.Retries == b.Retries
	})
}
