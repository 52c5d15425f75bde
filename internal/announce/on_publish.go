package announce

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/hook"
	"github.com/baler/baler/internal/panics"
	"github.com/baler/baler/internal/schema"
)

const onPublishTimeout = 5 * time.Minute

// An onPublish is one run of that command, beside the feed. A nil one stands for no run.
type onPublish struct {
	// partitions are as they were when it started.
	partitions []*buffer.Partition
	cancel     context.CancelFunc
	// done is closed when err is set.
	done chan struct{}
	err  error
}

func startOnPublish(cfg *config.Feed, layout schema.Layout, partitions []*buffer.Partition, ended func()) *onPublish {
	var dirs strings.Builder
	for _, p := range partitions {
		dirs.WriteString(layout.Dir(p.Hour) + "\n")
	}
	ctx, cancel := context.WithTimeout(context.Background(), onPublishTimeout)
	o := &onPublish{partitions: partitions, cancel: cancel, done: make(chan struct{})}
	go func() {
		defer ended()
		defer close(o.done)
		defer cancel()
		if err := panics.Catch(func() error { return hook.Run(ctx, cfg, cfg.OnPublish, strings.NewReader(dirs.String())) }); err != nil {
			o.err = fmt.Errorf("on_publish: %w", err)
		}
	}()
	return o
}

func (o *onPublish) running() bool {
	if o == nil {
		return false
	}
	select {
	case <-o.done:
		return false
	default:
		return true
	}
}

// wait ends the command early if ctx ends.
func (o *onPublish) wait(ctx context.Context) {
	defer context.AfterFunc(ctx, o.cancel)()
	<-o.done
}
