package iceberg

import (
	"iter"
	"slices"

	icetable "github.com/apache/iceberg-go/table"
)

// lineage yields a snapshot and then its ancestors, as far as the first that has expired.
func (s *state) lineage(of snapshot) iter.Seq[snapshot] {
	return func(yield func(snapshot) bool) {
		for at := of; at.Snapshot != nil && yield(at) && at.ParentSnapshotID != nil; {
			at = s.snapshot(s.SnapshotByID(*at.ParentSnapshotID))
		}
	}
}

// findAccepted returns the snapshot after which the current one's lineage has only other writers' commits.
// That is the tagged one, unless the table was rolled back, or forward again. certain is false if expired
// snapshots hide whether it was.
func (s *state) findAccepted() (accepted snapshot, certain bool) {
	var oldest snapshot
	for oldest = range s.lineage(s.current) {
		if oldest.is(s.tagged) || isBalers(oldest.Snapshot) {
			return oldest, true
		}
	}
	switch {
	case s.tagged.Snapshot == nil:
		return s.tagged, true
	case isFirst(oldest.Snapshot) && oldest.SequenceNumber > s.tagged.SequenceNumber: // another engine has replaced all rows
		return s.tagged, true
	case oldest.SequenceNumber <= s.tagged.SequenceNumber+1: // no expired snapshot can have joined the two
		return s.current, true
	default:
		return s.tagged, false
	}
}

// fork returns the last snapshot from which both the current and the tagged one descend, if that is known.
func (s *state) fork() snapshot {
	ancestors := slices.Collect(s.lineage(s.current))
	for at := range s.lineage(s.tagged) {
		if slices.ContainsFunc(ancestors, at.is) {
			return at
		}
	}
	return s.snapshot(nil)
}

func isBalers(s *icetable.Snapshot) bool {
	return s.Summary != nil && s.Summary.Properties[changeKey] != ""
}

// isFirst reports whether a snapshot began with an empty table. That it names no parent does not show
// it, since pyiceberg takes the name out when it expires the parent.
func isFirst(s *icetable.Snapshot) bool {
	return s.ParentSnapshotID == nil && s.Summary != nil && s.Summary.Operation == icetable.OpAppend &&
		s.Summary.Properties.Get("added-records", "0") == s.Summary.Properties["total-records"]
}
