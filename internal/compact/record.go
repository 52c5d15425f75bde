package compact

import (
	"time"

	"github.com/baler/baler/internal/storage"
)

const (
	formatVersion = 1
	recordName    = "compaction.json"
)

// A record describes a compaction or its undoing. It is in the area before anything outside that
// changes, and afterwards with the originals.
type record struct {
	Version   int    `json:"version"`
	ID        string `json:"id"`
	Originals []file `json:"originals"`
	Merged    []file `json:"merged"`
	// Until is when the originals may go.
	Until time.Time `json:"until"`
	// Stale means that the originals changed in the instant before the swap.
	Stale bool `json:"stale,omitempty"`
	// Kept is the originals' folder in the home. With Undo, they are on their way back from there.
	Kept   string  `json:"kept"`
	Undo   bool    `json:"undo,omitempty"`
	Detour *detour `json:"detour,omitempty"`
}

// going returns the files that leave the folder.
func (r *record) going() []file {
	if r.Undo {
		return r.Merged
	}
	return r.Originals
}

type file struct {
	Name     string    `json:"name"`
	Size     int64     `json:"size"`
	Modified time.Time `json:"modified"`
}

func fileOf(e storage.Entry) file { return file{e.Name, e.Size, e.ModTime.UTC()} }

// unchangedIn reports whether a listing has the file as it was.
func (f file) unchangedIn(entries []storage.Entry) bool {
	e, found := find(entries, f.Name)
	return found && e.Size == f.Size && e.ModTime.Equal(f.Modified)
}
