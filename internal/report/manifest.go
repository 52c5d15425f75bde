package report

import (
	"errors"
	"time"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/internal/schema"
)

// ErrReopening means that the feed has closed its state after a failure, and has yet to open it again.
var ErrReopening = errors.New("the state is being opened again")

// A ManifestQuery selects a manifest's Sources, and how far back its Read goes.
type ManifestQuery struct {
	Range schema.Range  `json:"range"`
	Back  time.Duration `json:"back_ns"`
}

// A Manifest is the buffer's, and whether a sidecar watches the feed.
type Manifest struct {
	buffer.Manifest
	Running bool `json:"running"`
}
