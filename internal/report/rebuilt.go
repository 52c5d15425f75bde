package report

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/schema"
)

// Rebuilt is what a rebuild does to the rows of its range.
type Rebuilt struct {
	Range      schema.Range `json:"range"`
	Partitions int          `json:"partitions"`
	Before     int          `json:"rows_before"`
	After      int          `json:"rows_after"`
	// Going and Coming count the rows that leave or enter a partition, so one that moves is in both.
	Going  int `json:"rows_going"`
	Coming int `json:"rows_coming"`
	// GoneDrops were read, and have since been deleted, moved or overwritten.
	GoneDrops int `json:"gone_drops"`
	// SpoiledDrops give fewer rows than they did, since today's settings make rejects of some.
	SpoiledDrops int `json:"spoiled_drops,omitempty"`
	// LostEvents are going, and no drop has a copy of them. They tell of gone drops even if the state was lost.
	LostEvents int `json:"lost_events"`
	// Cleaned marks that input.after_publish took drops away, of which the state no longer knows.
	Cleaned bool `json:"cleaned_up"`
}

// NeedsForce reports whether the drops lack something that the partitions were made of.
func (r *Rebuilt) NeedsForce() bool {
	return r.GoneDrops > 0 || r.SpoiledDrops > 0 || r.LostEvents > 0 || r.Cleaned
}

// Lack says what they lack.
func (r *Rebuilt) Lack() string {
	var lacks []string
	if r.GoneDrops > 0 {
		lacks = append(lacks, english.Plural(r.GoneDrops, "drop that fed these partitions is", "drops that fed these partitions are")+" gone or overwritten")
	}
	if r.SpoiledDrops > 0 {
		lacks = append(lacks, "today's settings reject published rows of "+english.Plural(r.SpoiledDrops, "drop", ""))
	}
	if r.Cleaned {
		lacks = append(lacks, "input.after_publish has taken away drops that fed these partitions")
	}
	if r.LostEvents > 0 {
		lacks = append(lacks, english.Plural(r.LostEvents, "event is", "events are")+" in no drop that can be read")
	}
	return strings.Join(lacks, ", and ")
}

// Refusal is nil unless the rebuild needs force.
func (r *Rebuilt) Refusal() error {
	if !r.NeedsForce() {
		return nil
	}
	return &config.Error{Problem: fmt.Sprintf("%s. The rebuild would take away %d of %d rows, and has taken none: put the drops or the settings back, or add --force", r.Lack(), r.Going, r.Before)}
}
