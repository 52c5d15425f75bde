package hivedir

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"

	"github.com/baler/baler/internal/parquet"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/table"
	"github.com/baler/baler/internal/versioned"
)

// DefinitionFile holds the table's definition.
const DefinitionFile = table.Private + "/table.json"

// Definition knows a table that was copied without its hidden folder by its files.
func (l Location) Definition(ctx context.Context) (*schema.Table, error) {
	fsys := l.Records(ctx)
	text, err := storage.ReadFile(fsys, DefinitionFile)
	if errors.Is(err, fs.ErrNotExist) {
		return definitionFromFiles(fsys, ".")
	}
	if err != nil {
		return nil, err
	}
	stored := new(schema.Table)
	err = versioned.Decode(text, parquet.TableVersion, stored)
	if err == nil && len(stored.Columns) == 0 {
		err = errors.New("it names no columns")
	}
	if err != nil {
		return nil, versioned.Damaged(fsys, DefinitionFile, err, "stop any sidecar, remove the file, and run `baler replay`, which writes it again")
	}
	// A zone that this host does not know is no sign of damage.
	if err := stored.Resolve(); err != nil {
		return nil, fmt.Errorf("read %s/%s: %w", fsys, DefinitionFile, err)
	}
	return stored, nil
}

// definitionFromFiles returns the widest definition in any footer, since columns only grow.
func definitionFromFiles(fsys storage.FS, dir string) (*schema.Table, error) {
	entries, err := visible(fsys, dir)
	if err != nil {
		return nil, err
	}
	var widest *schema.Table
	for _, entry := range entries {
		read := definitionInFooter
		if entry.Dir {
			read = definitionFromFiles
		}
		def, err := read(fsys, path.Join(dir, entry.Name))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		if widest == nil || len(def.Columns) >= len(widest.Columns) {
			widest = def
		}
	}
	if widest == nil {
		return nil, fmt.Errorf("%s holds no table: %w", fsys, fs.ErrNotExist)
	}
	return widest, nil
}

func definitionInFooter(fsys storage.FS, name string) (*schema.Table, error) {
	f, err := parquet.OpenFile(fsys, name)
	if errors.As(err, new(*parquet.DamagedError)) {
		err = parquet.Foreign(fsys, name)
	}
	if err != nil {
		return nil, err
	}
	return f.Definition(), f.Close()
}

func (t *Table) Define(ctx context.Context, def *schema.Table) error {
	text := append(parquet.EncodeDefinition(def, parquet.TableVersion), '\n')
	stored, err := storage.ReadFile(t.Records(ctx), DefinitionFile)
	if errors.Is(err, fs.ErrNotExist) || err == nil && string(stored) != string(text) {
		err = t.Put(ctx, DefinitionFile, storage.Bytes(text))
	} else if err == nil { // whoever put it there may have failed before the sync
		err = storage.SyncPath(t.Records(ctx), table.Private)
	}
	if err == nil {
		t.def = def
	}
	return err
}
