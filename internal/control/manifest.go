package control

import (
	"context"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/internal/feed"
)

// AskManifest returns the manifest of the state in a feed's folder. Unlike Call, it never takes or
// changes the state. If there is none, its error matches fs.ErrNotExist.
func AskManifest(ctx context.Context, dir string, q feed.ManifestQuery) (*feed.Manifest, error) {
	if conn, err := dial(dir); err == nil {
		result, err := ask(ctx, conn, Request{Op: Manifest, Manifest: q}, nil)
		return result.Manifest, err
	}
	m, err := buffer.ReadManifest(dir, q.Range)
	return &feed.Manifest{Manifest: m}, err
}
