// Package hook runs the commands that a feed's settings name.
package hook

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"github.com/baler/baler/internal/config"
)

// Run runs a command with no shell, and throws its output away. If it fails, the error has the end
// of what it wrote to stderr. When ctx ends, so do the command and all its children.
func Run(ctx context.Context, cfg *config.Feed, args []string, input io.Reader) error {
	command := exec.CommandContext(ctx, args[0], args[1:]...)
	command.Env = append(os.Environ(), "BALER_FEED="+cfg.Name, "BALER_TABLE="+cfg.Table, "BALER_HIVE_TABLE="+cfg.Metastore().Table)
	// Clients such as beeline are scripts, whose children would outlive them.
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	var complaint lastBytes
	command.Stdin, command.Stderr, command.WaitDelay = input, &complaint, time.Second
	if err := command.Run(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return fmt.Errorf("%w: %s", err, complaint)
	}
	return nil
}

// lastBytes keeps the end of what is written, where a program says why it failed.
type lastBytes []byte

func (b *lastBytes) Write(p []byte) (int, error) {
	*b = append(*b, p...)
	*b = slices.Clone((*b)[max(0, len(*b)-500):])
	return len(p), nil
}
