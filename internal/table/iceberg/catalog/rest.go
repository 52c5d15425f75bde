package catalog

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"time"

	ice "github.com/apache/iceberg-go"
	icecatalog "github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/catalog/rest"
	icetable "github.com/apache/iceberg-go/table"

	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/table"
)

// overREST is a table in a REST catalog, which writes the metadata files itself.
type overREST struct {
	settings config.Iceberg
	root     string
	timeout  time.Duration

	mu sync.Mutex
	// client is nil until the catalog has first answered.
	client *rest.Catalog
	wire   wire
}

func (c *overREST) name() icetable.Identifier { return strings.Split(c.settings.Table, ".") }

// call bounds some requests by the timeout, and sees to it that their error tells no secret.
func (c *overREST) call(ctx context.Context, step string, requests func(context.Context, *rest.Catalog) (*Version, error)) (version *Version, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	bounded, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	if c.client == nil {
		c.client, err = rest.NewCatalog(bounded, "baler", c.settings.Catalog, c.options()...)
	}
	if err == nil {
		version, err = requests(bounded, c.client)
	}
	if err == nil {
		return version, nil
	}
	c.client = nil // so that the next call logs in again, should the catalog have revoked the token
	switch {
	case errors.Is(err, icecatalog.ErrNoSuchTable), errors.Is(err, icecatalog.ErrNoSuchNamespace):
		return nil, ErrNoTable
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case bounded.Err() != nil:
		err = fmt.Errorf("no answer within %s (storage.timeout)", c.timeout)
	}
	explained := fmt.Errorf("%s %s in the catalog at %s: %s", step, c.settings.Table, c.settings.Catalog,
		c.wire.explain(err, string(c.settings.Token), string(c.settings.ClientSecret)))
	if errors.Is(err, rest.ErrCommitFailed) || errors.Is(err, icecatalog.ErrTableAlreadyExists) {
		return nil, conflict{explained}
	}
	return nil, explained
}

// A conflict is the catalog's word that another writer came first.
type conflict struct{ error }

// change is call for a change to a version, which is nil if there is no table. It believes in a conflict
// only if the table has changed, since the feed tries again at once after that.
func (c *overREST) change(ctx context.Context, step string, base *Version, requests func(context.Context, *rest.Catalog) (*Version, error)) (*Version, error) {
	version, err := c.call(ctx, step, requests)
	if errors.As(err, new(conflict)) {
		if latest, unread := c.Load(ctx, base); unread == nil && latest != base {
			return nil, table.ErrChanged
		}
	}
	return version, err
}

func (c *overREST) options() []rest.Option {
	s := c.settings
	options := []rest.Option{
		rest.WithCustomTransport(&c.wire), rest.WithWarehouseLocation(s.Warehouse), rest.WithPrefix(s.Prefix),
		rest.WithOAuthToken(string(s.Token)), rest.WithScope(s.Scope),
	}
	if s.ClientSecret != "" {
		options = append(options, rest.WithCredential(s.ClientID+":"+string(s.ClientSecret)))
	}
	if s.TokenURL != "" {
		tokenURL, _ := url.Parse(s.TokenURL) // which loading the configuration has checked
		options = append(options, rest.WithAuthURI(tokenURL))
	}
	if s.SigV4Region != "" {
		options = append(options, rest.WithSigV4RegionSvc(s.SigV4Region, s.SigV4Service))
	}
	return options
}

func versionOf(t *icetable.Table, err error) (*Version, error) {
	if err != nil {
		return nil, err
	}
	return &Version{Metadata: t.Metadata(), file: t.MetadataLocation()}, nil
}

func (c *overREST) Load(ctx context.Context, known *Version) (*Version, error) {
	version, err := c.call(ctx, "load", func(ctx context.Context, client *rest.Catalog) (*Version, error) {
		return versionOf(client.LoadTable(ctx, c.name()))
	})
	// A catalog may use a file's name again, after the table was dropped or put back from a backup.
	if err == nil && known != nil && known.file == version.file && known.file != "" &&
		known.TableUUID() == version.TableUUID() && known.LastUpdatedMillis() == version.LastUpdatedMillis() {
		return known, nil
	}
	return version, err
}

// Create makes the namespace too, if there is none.
func (c *overREST) Create(ctx context.Context, _ Writer, columns *ice.Schema, spec ice.PartitionSpec, properties ice.Properties) (*Version, error) {
	return c.change(ctx, "create", nil, func(ctx context.Context, client *rest.Catalog) (*Version, error) {
		namespace := icecatalog.NamespaceFromIdent(c.name())
		exists, err := client.CheckNamespaceExists(ctx, namespace)
		if err == nil && !exists {
			err = client.CreateNamespace(ctx, namespace, ice.Properties{})
		}
		if err != nil && !errors.Is(err, icecatalog.ErrNamespaceAlreadyExists) {
			return nil, err
		}
		return versionOf(client.CreateTable(ctx, c.name(), columns,
			icecatalog.WithLocation(c.root), icecatalog.WithPartitionSpec(&spec), icecatalog.WithProperties(properties)))
	})
}

func (c *overREST) Commit(ctx context.Context, _ Writer, base *Version, requirements []icetable.Requirement, updates []icetable.Update) (*Version, error) {
	return c.change(ctx, "commit to", base, func(ctx context.Context, client *rest.Catalog) (*Version, error) {
		metadata, file, err := client.CommitTable(ctx, c.name(), requirements, updates)
		return &Version{Metadata: metadata, file: file}, err
	})
}

func (*overREST) Complete(context.Context, Writer, *Version) error { return nil }

func (*overREST) Close() error { return nil }
