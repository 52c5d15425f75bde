package buffer

import "github.com/baler/baler/internal/schema"

const formatVersion = 1

// header is the record of what the state is and where it stands.
type header struct {
	Version int           `json:"version"`
	ID      string        `json:"id"`
	Table   *schema.Table `json:"table"`
	// Digests have the sum of the weights of each other bucket's values.
	Digests map[string]uint64 `json:"digests"`
	// Seq numbers segments in the order of reading, and the blocks of the index.
	Seq    uint64         `json:"seq"`
	Intent *schema.Intent `json:"intent"`
	Counts Counts         `json:"counts"`
	// Complete is the hour through which the table was last known to hold all that has landed.
	Complete *schema.Hour `json:"complete,omitempty"`
	// Rebuild is intended, and may or may not have reached the table.
	Rebuild *Rebuild `json:"rebuild,omitempty"`
}
