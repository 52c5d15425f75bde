package hdfs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/colinmarc/hdfs/v2"

	"github.com/baler/baler/internal/storage"
)

const (
	// maxPatience covers a failover. Longer outages are the caller's to wait out.
	maxPatience = 10 * time.Second
	firstPause  = 20 * time.Millisecond
	maxPause    = time.Second
)

// permanent marks an error that trying again will not cure.
type permanent struct{ error }

func (p permanent) Unwrap() error { return p.error }

// transientExceptions are the NameNode's ways to say "not now". It uses a plain IOException when
// it has too few DataNodes.
var transientExceptions = []string{
	".SafeModeException", ".RetriableException", ".StandbyException", ".ObserverRetryOnActiveException",
	".NotReplicatedYetException", "java.io.IOException",
}

// transient is true of every fault but a clear refusal, since the library flattens network errors.
func transient(err error) bool {
	if err == nil || errors.As(err, new(permanent)) {
		return false
	}
	if remote, ok := errors.AsType[hdfsError](err); ok {
		return slices.ContainsFunc(transientExceptions, func(name string) bool { return strings.HasSuffix(remote.Exception(), name) })
	}
	refusals := []error{fs.ErrNotExist, fs.ErrExist, fs.ErrPermission, fs.ErrInvalid, storage.ErrStillOpen}
	return !slices.ContainsFunc(refusals, func(refusal error) bool { return errors.Is(err, refusal) })
}

type hdfsError interface {
	error
	hdfs.Error
}

// retry repeats an attempt through a brief fault, and at least until each NameNode has had a turn.
// The end of ctx stops it between two attempts.
func (h *tree) retry(ctx context.Context, op, name string, attempt func() error) error {
	err := attempt()
	deadline := time.Now().Add(min(h.options.Timeout, maxPatience))
	pause := firstPause
	for retries := 0; transient(err) && (retries < len(h.client.Addresses) || time.Now().Before(deadline)); retries++ {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
		pause = min(2*pause, maxPause)
		err = attempt()
	}
	if err == nil {
		return nil
	}
	cause := explain(err)
	if transient(err) && !h.configured {
		cause = fmt.Errorf("%w (for a nameservice or Kerberos, set HADOOP_CONF_DIR)", cause)
	}
	return &fs.PathError{Op: op, Path: scheme + h.authority + h.path(name), Err: cause}
}

// call is retry for an attempt that needs a connection only while it lasts.
func (h *tree) call(ctx context.Context, op, name string, attempt func(*connection) error) error {
	return h.retry(ctx, op, name, func() error {
		c, err := h.pool.take()
		if err == nil {
			err = attempt(c)
			h.pool.giveBack(c, err)
		}
		return err
	})
}

// explain puts the NameNode's own reason in place of the library's code.
func explain(err error) error {
	if inner, ok := err.(*fs.PathError); ok { //nolint:errorlint // only the library's outer layer goes
		err = inner.Err
	}
	if remote, ok := errors.AsType[hdfsError](err); ok {
		trace, _, _ := strings.Cut(remote.Message(), "\n\tat ")
		reason := strings.Join(strings.Fields(trace), " ")
		switch {
		case strings.HasSuffix(remote.Exception(), ".FileNotFoundException"):
			return fs.ErrNotExist
		case strings.HasSuffix(remote.Exception(), ".AccessControlException"):
			return fmt.Errorf("%w: %s", fs.ErrPermission, reason)
		}
		return errors.New(reason)
	}
	return err
}
