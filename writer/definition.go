package writer

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"

	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/versioned"
)

const (
	// DefinitionFile holds the table's definition.
	DefinitionFile = Private + "/table.json"
	// formatVersion is the table's. It keeps out earlier releases, which would not record what the
	// table holds. A file is the same in both versions, and says so with fileVersion.
	formatVersion = 2
	fileVersion   = 1
)

// storedDefinition is the form of a definition in table.json and in each file's footer.
type storedDefinition struct {
	Version int `json:"version"`
	*schema.Table
}

func encodeDefinition(def *schema.Table, version int) []byte {
	text, _ := json.Marshal(storedDefinition{version, def}) // nothing in it can fail
	return text
}

func decodeDefinition(text []byte) (*schema.Table, error) {
	stored := storedDefinition{Table: new(schema.Table)}
	if err := versioned.Decode(text, formatVersion, &stored); err != nil {
		return nil, err
	}
	return stored.Table, stored.Resolve()
}

// Definition returns a table's definition, or fs.ErrNotExist if there is no table yet. A table
// that was copied without its hidden folder is known by its files.
func Definition(fsys storage.FS) (*schema.Table, error) {
	text, err := storage.ReadFile(fsys, DefinitionFile)
	if errors.Is(err, fs.ErrNotExist) {
		return definitionFromFiles(fsys, ".")
	}
	if err != nil {
		return nil, err
	}
	stored := new(schema.Table)
	err = versioned.Decode(text, formatVersion, stored)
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
	f, err := OpenFile(fsys, name)
	if damaged(err) {
		err = foreign(fsys, name)
	}
	if err != nil {
		return nil, err
	}
	return f.def, f.Close()
}

// Define stores the definition by which rows are written from now on. It must have the columns of
// any earlier one, in their order.
func (t *Table) Define(def *schema.Table) error {
	text := append(encodeDefinition(def, formatVersion), '\n')
	stored, err := storage.ReadFile(t.fs, DefinitionFile)
	if errors.Is(err, fs.ErrNotExist) || err == nil && string(stored) != string(text) {
		err = t.Put(DefinitionFile, func(w io.Writer) error {
			_, err := w.Write(text)
			return err
		})
	} else if err == nil { // whoever put it there may have failed before the sync
		err = storage.SyncPath(t.fs, Private)
	}
	if err == nil {
		t.def = def
	}
	return err
}
