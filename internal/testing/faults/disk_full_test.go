package faults_test

import (
	"context"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/testing/faults"
)

func TestTheSidecarWaitsOutAFullDisk(t *testing.T) {
	for name, before := range map[string]func(faults.Op) bool{
		"spooling":         func(op faults.Op) bool { return op.Kind == "create" && strings.HasPrefix(op.Name, "spool/") },
		"committing state": func(op faults.Op) bool { return op.Kind == "sync" && op.Name == "spool" },
		"staging":          func(op faults.Op) bool { return op.Kind == "create" && strings.HasSuffix(op.Name, ".staged") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := faults.New(t)
			tr := newTrial(t, m, contested)
			tr.scene(tr)
			drops, published := visibleFiles(t, tr.Config.Landing), tr.Files()
			m.Check = func(op faults.Op) error {
				if before(op) && m.Fault == "" {
					m.Fault, m.N = faults.DiskFull, 1
				}
				return tr.reader.after(op)
			}
			m.Arm()
			require.NoError(t, tr.start())
			ctx, stop := context.WithCancel(t.Context())
			var running sync.WaitGroup
			defer running.Wait()
			defer stop()
			running.Go(func() { tr.process.Run(ctx) })
			logs := func(text string) func() bool { return func() bool { return strings.Contains(tr.Log.String(), text) } }

			require.Eventually(t, logs("pass failed"), time.Minute, 10*time.Millisecond)
			status, err := tr.process.Status()
			require.NoError(t, err)
			require.Contains(t, status.Error, syscall.ENOSPC.Error())
			require.Contains(t, status.Error, tr.Dir, "the error says which disk")
			require.True(t, slices.Equal(published, tr.Files()))

			m.Mend()
			require.Eventually(t, logs("working again"), time.Minute, 10*time.Millisecond)
			tr.RequireTable()
			require.Equal(t, drops, visibleFiles(t, tr.Config.Landing))
		})
	}
}
