package iceberg

import (
	"cmp"
	"fmt"

	icetable "github.com/apache/iceberg-go/table"

	"github.com/baler/baler/internal/hive"
	"github.com/baler/baler/internal/parquet"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/table/iceberg/catalog"
	"github.com/baler/baler/internal/versioned"
)

const (
	// acceptedTag marks the snapshot that baler last made or accepted. It also keeps other engines from
	// expiring that one, whose files show what they have deleted since.
	acceptedTag = "baler"
	// changeKey names, in the summary of each of baler's snapshots, the change that it carries out.
	changeKey = "baler.change"
)

// A state is one version of the table's metadata, which is never changed.
type state struct {
	*catalog.Version
	store *store
	// stored is the definition in the table's properties, or nil if baler has yet to write the table.
	stored *schema.Table
	// current is what queries see, and tagged is what has the acceptedTag. accepted is the same, unless
	// the table was rolled back, or set to another line of snapshots.
	current, tagged, accepted snapshot
	// unbroken is false if other writers' snapshots have expired before baler took them in.
	unbroken bool
}

func newState(version *catalog.Version, store *store) (*state, error) {
	s := &state{Version: version, store: store}
	if name, _ := hive.Within(store.root, s.Location()); name != "." {
		return nil, refusal("the Iceberg table in %s has the location %s, and its metadata names every file by that. "+
			"Move it back or, if that is how its readers name the folder, set hive.location", store.fs, s.Location())
	}
	if number := version.Version(); number != 2 {
		return nil, refusal("%s is in version %d of Iceberg's format, and baler writes only version 2", store.fs, number)
	}
	if text, has := s.Properties()[parquet.TableKey]; has {
		s.stored = new(schema.Table)
		if err := cmp.Or(versioned.Decode([]byte(text), parquet.TableVersion, s.stored), s.stored.Resolve()); err != nil {
			return nil, fmt.Errorf("read the property %s of %s: %w", parquet.TableKey, store.fs, err)
		}
		if s.stored.Iceberg == nil {
			return nil, fmt.Errorf("the property %s of %s is not as baler wrote it", parquet.TableKey, store.fs)
		}
	}
	s.current, s.tagged = s.snapshot(s.CurrentSnapshot()), s.snapshot(s.SnapshotByName(acceptedTag))
	if s.current.Snapshot == nil && s.tagged.Snapshot != nil {
		return nil, refusal("%s has no current snapshot, as after CREATE OR REPLACE: make that of the tag %s the current one, or drop the tag to have the rows restored from the drops",
			store.fs, acceptedTag)
	}
	s.accepted, s.unbroken = s.findAccepted()
	return s, nil
}

func (s *state) snapshot(of *icetable.Snapshot) snapshot {
	return snapshot{of, s.store, int32(s.DefaultPartitionSpec())}
}

// amended reports whether queries see another snapshot than baler last made or accepted.
func (s *state) amended() bool {
	return s != nil && s.current.Snapshot != nil && !s.current.is(s.tagged)
}

// pins are what every commit requires of the table, so that it applies to this state alone.
func (s *state) pins() []icetable.Requirement {
	return []icetable.Requirement{
		icetable.AssertTableUUID(s.TableUUID()),
		icetable.AssertRefSnapshotID(icetable.MainBranch, s.current.id()), icetable.AssertRefSnapshotID(acceptedTag, s.tagged.id()),
		icetable.AssertCurrentSchemaID(s.CurrentSchema().ID), icetable.AssertLastAssignedFieldID(s.LastColumnID()),
		icetable.AssertDefaultSpecID(s.DefaultPartitionSpec()),
	}
}
