package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"syscall"

	"github.com/colinmarc/hdfs/v2"
	"golang.org/x/sys/unix"
)

func (l Local) Link(from, to string) error {
	err := os.Link(l.path(from), l.path(to))
	if errors.Is(err, syscall.EPERM) { // the answer of a file system without links, and for another's file
		return errors.ErrUnsupported
	}
	return err
}

func (*hdfsTree) Link(string, string) error { return errors.ErrUnsupported }

func (l Local) CopyAccess(from, to string) error {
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
	return ownerKept(info.Mode(), owners.Uid, os.Chown(to, int(owners.Uid), -1))
}

// ownerKept forgives a refusal to change the owner, if the group may read the file or write the folder.
func ownerKept(mode fs.FileMode, owner any, err error) error {
	needed := fs.FileMode(0o040)
	if mode.IsDir() {
		needed = 0o070
	}
	if err == nil || errors.Is(err, fs.ErrPermission) && mode&needed == needed {
		return nil
	}
	return fmt.Errorf("keep the owner (run baler as user %v): %w", owner, err)
}

func (h *hdfsTree) CopyAccess(from, to string) error {
	return h.call("copy access to", to, func(c *connection) error {
		from, to := h.path(from), h.path(to)
		source, err := c.Stat(from)
		if err != nil {
			return err
		}
		target, err := c.Stat(to)
		if err != nil {
			return err
		}
		want, have := source.(*hdfs.FileInfo), target.(*hdfs.FileInfo)
		if want.OwnerGroup() != have.OwnerGroup() {
			err = access{group: want.OwnerGroup()}.apply(c, to)
		}
		if err == nil && have.HasAcl() {
			err = c.RemoveAcl(to)
		}
		if err == nil && want.HasAcl() {
			err = copyACL(c, from, to)
		}
		if err == nil { // after the ACL, since the group's bits are its mask
			err = c.Chmod(to, fs.FileMode(status(want).GetPermission().GetPerm()&0o1777))
		}
		if err != nil || want.Owner() == have.Owner() {
			return err
		}
		return ownerKept(want.Mode(), want.Owner(), c.Chown(to, want.Owner(), ""))
	})
}

// copyACL adds the three basic entries, which the NameNode demands and does not list.
func copyACL(c *connection, from, to string) error {
	acl, err := c.GetAclStatus(from)
	if err != nil {
		return err
	}
	for _, kind := range []hdfs.AclEntryType{hdfs.AclUserEntry, hdfs.AclGroupEntry, hdfs.AclOtherEntry} {
		if !slices.ContainsFunc(acl.Entries, func(e hdfs.AclEntry) bool { return e.Scope == hdfs.AclAccessScope && e.Type == kind && e.Name == "" }) {
			acl.Entries = append(acl.Entries, hdfs.AclEntry{Type: kind, Permissions: 0o7})
		}
	}
	return c.SetAcl(to, acl.Entries)
}
