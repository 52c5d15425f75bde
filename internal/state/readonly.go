package state

import (
	"errors"
	"io/fs"
	"time"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/stage"
	"github.com/baler/baler/internal/storage/local"
)

// peek opens a state read-only, in a pause between the commits of whoever holds it.
func peek(dir string) (b *buffer.Buffer, err error) {
	for range 20 {
		b, err = buffer.OpenReadOnly(buffer.Options{FS: local.Dir(dir), Now: time.Now})
		if !errors.Is(err, buffer.ErrChanging) {
			break
		}
	}
	return b, err
}

// Copy gives a feed a copy of the state in a folder, if there is one, in an empty state
// directory. It changes nothing in the original.
func Copy(dir, toRoot string, cfg *config.Feed, env stage.Env) error {
	b, err := peek(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer b.Close()
	return b.CopyTo(Dir(toRoot, cfg, env))
}
