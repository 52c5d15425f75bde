package local

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func changeTime(info fs.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Ctim.Nano() }

// startWriteBack does not wait, and leaves any error for Sync to report.
func startWriteBack(f *os.File, offset, length int64) {
	_ = unix.SyncFileRange(int(f.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE)
}

// ReadSoon has the system read bytes into its cache in the background.
func (r reader) ReadSoon(offset, length int64) {
	_ = unix.Fadvise(int(r.Fd()), offset, length, unix.FADV_WILLNEED)
}

func (l tree) Exchange(_ context.Context, a, b string) error {
	return l.renameWith("exchange", a, b, unix.RENAME_EXCHANGE)
}

func (l tree) renameExclusive(from, to string) error {
	return l.renameWith("rename", from, to, unix.RENAME_NOREPLACE)
}

func (l tree) renameWith(op, a, b string, flag uint) error {
	err := unix.Renameat2(unix.AT_FDCWD, l.path(a), unix.AT_FDCWD, l.path(b), flag)
	if errors.Is(err, unix.EINVAL) { // the answer of a file system that cannot, such as NFS
		err = errors.ErrUnsupported
	}
	if err != nil {
		return &os.LinkError{Op: op, Old: l.path(a), New: l.path(b), Err: err}
	}
	return nil
}
