package icebergtest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"testing"

	ice "github.com/apache/iceberg-go"
	icetable "github.com/apache/iceberg-go/table"
)

// A Catalog is a REST catalog on loopback that has one table, analytics.events, in a local folder.
// Several may serve one folder.
type Catalog struct {
	URL string
	// Around, if it is set, is called around each step: a "read" of the table, which a commit also
	// starts with, or a "commit". An error of its own is answered with status 503.
	Around func(step string, do func() error) error
	// Admit, if it is set, sees each request first, and reports false if it has answered.
	Admit func(http.ResponseWriter, *http.Request) bool

	table func() folder
}

// NewCatalog serves the table in whichever folder dir returns, until the test ends.
func NewCatalog(t testing.TB, dir func() string) *Catalog {
	c, routes := &Catalog{table: func() folder { return folder(dir()) }}, http.NewServeMux()
	routes.HandleFunc("GET /v1/config", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"defaults": {}, "overrides": {}}`)
	})
	routes.HandleFunc("/v1/namespaces/analytics", func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodHead {
			w.WriteHeader(http.StatusNoContent)
		} else {
			_, _ = io.WriteString(w, `{"namespace": ["analytics"]}`)
		}
	})
	routes.HandleFunc("GET /v1/namespaces/analytics/tables/events", c.serve(nil))
	routes.HandleFunc("POST /v1/namespaces/analytics/tables", c.serve(c.create))
	routes.HandleFunc("POST /v1/namespaces/analytics/tables/events", c.serve(c.commit))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if c.Admit == nil || c.Admit(w, r) {
			routes.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	c.URL = server.URL
	return c
}

// Keys are those of a feed that uses the catalog, in YAML's flow style.
func (c *Catalog) Keys() string {
	return fmt.Sprintf("format: iceberg, iceberg: {catalog: '%s', table: analytics.events}", c.URL)
}

type request struct {
	Location     string
	Schema       *ice.Schema
	Spec         *ice.PartitionSpec `json:"partition-spec"`
	Properties   ice.Properties
	Requirements icetable.Requirements
	Updates      icetable.Updates
}

func (c *Catalog) create(r *request) error {
	metadata, err := icetable.NewMetadata(r.Schema, r.Spec, icetable.UnsortedSortOrder, r.Location, r.Properties)
	if existing, _, _, _ := c.table().load(); existing != nil {
		return errConflict
	}
	if err == nil {
		_, err = c.table().store(metadata, 1)
	}
	return err
}

func (c *Catalog) commit(r *request) error {
	_, _, err := c.table().CommitTable(context.Background(), nil, r.Requirements, r.Updates)
	return err
}

func (c *Catalog) step(name string, do func() error) error {
	if c.Around == nil {
		return do()
	}
	return c.Around(name, do)
}

func (c *Catalog) serve(change func(*request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var body request
		var err error
		if change != nil {
			err = json.NewDecoder(r.Body).Decode(&body)
		}
		if err == nil {
			err = c.step("read", func() error { return nil })
		}
		if err == nil && change != nil {
			err = c.step("commit", func() error { return change(&body) })
		}
		metadata, location, _, loadErr := c.table().load()
		if err = cmp.Or(err, loadErr); err == nil && metadata != nil {
			_ = json.NewEncoder(w).Encode(map[string]any{"metadata-location": location, "metadata": metadata})
			return
		}
		status := http.StatusServiceUnavailable
		if errors.Is(err, errConflict) {
			status = http.StatusConflict
		} else if err == nil || errors.Is(err, fs.ErrNotExist) {
			status = http.StatusNotFound
		}
		Refuse(w, status, fmt.Sprint(err))
	}
}

// Refuse answers with an error, as the protocol has them.
func Refuse(w http.ResponseWriter, status int, message string) {
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]any{"error": map[string]any{"code": status, "type": http.StatusText(status), "message": message}})
}
