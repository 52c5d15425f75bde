package schema

// Deleted are the keys of the events that another writer has deleted from a partition. No copy of them may be published again.
type Deleted struct {
	Partition Hour
	Keys      []Key
}
