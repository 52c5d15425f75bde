package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/baler/baler/internal/storage"
)

// mkdirAll gives the mode and group to each folder that it makes, and to no other.
func (l tree) mkdirAll(dir string) error {
	err := os.Mkdir(dir, 0o777)
	if parent := filepath.Dir(dir); errors.Is(err, fs.ErrNotExist) && parent != dir {
		if err = l.mkdirAll(parent); err == nil {
			err = os.Mkdir(dir, 0o777)
		}
	}
	if err != nil {
		if info, statErr := os.Stat(dir); statErr == nil && info.IsDir() {
			return nil
		}
		return err
	}
	if err := l.share(dir, storage.FolderMode(l.mode)); err != nil {
		// Left behind, the folder would pass for finished.
		return errors.Join(err, os.Remove(dir))
	}
	return nil
}

func (l tree) share(name string, mode fs.FileMode) error {
	if l.group != "" {
		id, err := groupID(l.group)
		if err != nil {
			return err
		}
		if err := os.Chown(name, -1, id); err != nil {
			return fmt.Errorf("set group %s: %w", l.group, err)
		}
	}
	if mode == 0 {
		return nil
	}
	info, err := os.Stat(name)
	if err != nil {
		return err
	}
	return os.Chmod(name, mode|info.Mode()&fs.ModeSetgid)
}

// groupID also takes a number, for groups that a static binary cannot look up, as in LDAP.
func groupID(name string) (int, error) {
	if id, err := strconv.Atoi(name); err == nil {
		return id, nil
	}
	group, err := user.LookupGroup(name)
	if err != nil {
		return 0, fmt.Errorf("%v: give the group's number", err) //nolint:errorlint // never a missing file
	}
	return strconv.Atoi(group.Gid)
}

func (l tree) CopyAccess(_ context.Context, from, to string) error {
	from, to = l.path(from), l.path(to)
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	owners := info.Sys().(*syscall.Stat_t)
	if err := os.Chown(to, -1, int(owners.Gid)); err != nil {
		return fmt.Errorf("keep the group: %w", err)
	}
	acl := make([]byte, 64<<10)
	for _, name := range []string{"system.posix_acl_access", "system.posix_acl_default"} {
		if n, err := unix.Getxattr(from, name, acl); err != nil {
			_ = unix.Removexattr(to, name) // there is none to copy, and mostly none was inherited
		} else if err := unix.Setxattr(to, name, acl[:n], 0); err != nil {
			return fmt.Errorf("keep the ACL of %s: %w", from, err)
		}
	}
	if err := os.Chmod(to, info.Mode()); err != nil {
		return err
	}
	return storage.OwnerKept(info.Mode(), owners.Uid, os.Chown(to, int(owners.Uid), -1))
}
