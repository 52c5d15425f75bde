package feed

import (
	"errors"
	"io/fs"
	"time"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/storage"
)

// peek opens a state read-only, in a pause between the commits of whoever holds it.
func peek(dir string) (b *buffer.Buffer, err error) {
	for range 20 {
		b, err = buffer.OpenReadOnly(buffer.Options{FS: storage.Local{Root: dir}, Now: time.Now})
		if !errors.Is(err, buffer.ErrChanging) {
			break
		}
	}
	return b, err
}

// ReadOverview is Overview for a feed that this process does not hold, whose state is in a folder.
// It changes nothing, and its errors are those of buffer.OpenReadOnly.
func ReadOverview(dir string, cfg *config.Feed, env Env) (*Overview, error) {
	b, err := buffer.OpenReadOnly(buffer.Options{FS: storage.Local{Root: dir}, Now: env.Now})
	if err != nil {
		return nil, err
	}
	defer b.Close()
	return (&Feed{env: env, cfg: cfg, state: &state{dir: dir}, buffer: b}).Overview()
}

// CopyState gives a feed a copy of the state in a folder, if there is one, in an empty state
// directory. It changes nothing in the original.
func CopyState(dir, toRoot string, cfg *config.Feed) error {
	b, err := peek(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer b.Close()
	return b.CopyTo(StateDir(toRoot, cfg))
}
