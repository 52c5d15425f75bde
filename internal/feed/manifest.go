package feed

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

// Manifest reads only the state. Any goroutine may call it.
func (f *Feed) Manifest(q ManifestQuery) (*Manifest, error) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	if f.buffer == nil {
		return nil, ErrReopening
	}
	m, err := f.buffer.Manifest(q.Range, f.env.Now().Add(-q.Back))
	return &Manifest{m, f.health.running}, err
}
