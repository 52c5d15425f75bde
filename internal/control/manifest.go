package control

import (
	"context"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/internal/report"
)

// AskManifest returns the manifest of the state in a feed's folder. It never takes or
// changes the state. If there is none, its error matches fs.ErrNotExist.
func AskManifest(ctx context.Context, dir string, q report.ManifestQuery) (*report.Manifest, error) {
	result, err := read(ctx, dir, Request{Op: Manifest, Manifest: q}, func() (Result, error) {
		m, err := buffer.ReadManifest(dir, q.Range)
		return Result{Manifest: &report.Manifest{Manifest: m}}, err
	})
	return result.Manifest, err
}
