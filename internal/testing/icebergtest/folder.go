package icebergtest

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	iceio "github.com/apache/iceberg-go/io"
	icetable "github.com/apache/iceberg-go/table"

	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/storage/local"
)

var errConflict = errors.New("the table does not meet the commit's requirements")

// A folder is a table on local disk, whose commits are numbered files. It is the library's CatalogIO.
type folder string

// load returns no metadata if there is no table.
func (f folder) load() (metadata icetable.Metadata, location string, version int, err error) {
	name, version, err := Newest(local.Dir(string(f)))
	if name == "" {
		return nil, "", 0, err
	}
	text, err := storage.ReadFile(local.Dir(string(f)), name)
	if err == nil {
		metadata, err = icetable.ParseMetadataBytes(text)
	}
	return metadata, "file://" + string(f) + "/" + name, version, err
}

func (f folder) store(metadata icetable.Metadata, version int) (location string, err error) {
	dir := string(f) + "/metadata"
	name, draft := fmt.Sprintf("%s/v%d.metadata.json", dir, version), dir+"/"+rand.Text()
	text, err := json.Marshal(metadata)
	if err = cmp.Or(err, os.MkdirAll(dir, 0o755), os.WriteFile(draft, text, 0o644)); err != nil {
		return "", err
	}
	defer os.Remove(draft)
	if err = os.Link(draft, name); errors.Is(err, fs.ErrExist) {
		err = errConflict
	}
	return "file://" + name, err
}

func (f folder) LoadTable(_ context.Context, name icetable.Identifier) (*icetable.Table, error) {
	metadata, location, _, err := f.load()
	if metadata == nil {
		return nil, cmp.Or(err, fs.ErrNotExist)
	}
	return icetable.New(name, metadata, location, func(context.Context) (iceio.IO, error) { return iceio.LocalFS{}, nil }, f), nil
}

func (f folder) CommitTable(_ context.Context, _ icetable.Identifier, requirements []icetable.Requirement, updates []icetable.Update) (icetable.Metadata, string, error) {
	base, location, version, err := f.load()
	if base == nil {
		return nil, "", cmp.Or(err, fs.ErrNotExist)
	}
	for _, r := range requirements {
		if err := r.Validate(base); err != nil {
			return nil, "", errors.Join(errConflict, err)
		}
	}
	next, err := icetable.UpdateTableMetadata(base, updates, location)
	if err == nil {
		location, err = f.store(next, version+1)
	}
	return next, location, err
}
