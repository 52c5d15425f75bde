//go:build cluster

package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path"
	"strings"
	"testing"

	"github.com/baler/baler/internal/hive"
	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/testing/feedtest"
	"github.com/baler/baler/internal/testing/testcluster"
)

func onHDFS(t *testing.T) string {
	return fmt.Sprintf("landing: '%[1]s/landing', table: '%[1]s/table'", testcluster.Plain(t).TempDir())
}

func TestKilledAtRandomMomentsOnHDFS(t *testing.T) { besiege(feedtest.NewRig(t, onHDFS(t)), 8) }

func TestKilledAtRandomMomentsOnIcebergOnHDFS(t *testing.T) {
	besiege(feedtest.NewRig(t, onHDFS(t), "format: iceberg"), 6)
}

// A catalogued table lists only the metadata file that its catalog names, since a newer one may never be committed.
type catalogued struct {
	storage.FS
	// current returns nothing until there is a table.
	current func() (string, error)
}

func (c catalogued) List(dir string) ([]storage.Entry, error) {
	if dir != "metadata" {
		return c.FS.List(dir)
	}
	file, err := c.current()
	if file == "" {
		return nil, err
	}
	return []storage.Entry{{Name: path.Base(file)}}, err
}

func TestKilledAtRandomMomentsInARESTCatalog(t *testing.T) {
	home := inRESTCatalog(t)
	rig := feedtest.NewRig(t, home.keys())
	rig.Table = catalogued{rig.Table, func() (string, error) {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, home.uri+"/v1/namespaces/"+strings.Replace(home.name, ".", "/tables/", 1), nil)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return "", err
		}
		var table struct {
			File string `json:"metadata-location"`
		}
		err = cmp.Or(json.NewDecoder(response.Body).Decode(&table), response.Body.Close())
		return table.File, err
	}}
	besiege(rig, 6)
}

func TestKilledAtRandomMomentsInAMetastore(t *testing.T) {
	rig := feedtest.NewRig(t, inMetastore(testcluster.Hive(t, testcluster.Hive4)).keys())
	table := hive.New(rig.Config)
	defer table.Close()
	rig.Table = catalogued{rig.Table, func() (string, error) {
		file, err := table.MetadataFile(t.Context())
		if errors.Is(err, hive.ErrNoTable) {
			err = nil
		}
		return file, err
	}}
	besiege(rig, 6)
}

func TestOneWriterToATableOnHDFS(t *testing.T) { contestTable(t, onHDFS(t)) }
