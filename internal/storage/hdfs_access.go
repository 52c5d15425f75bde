package storage

import (
	"fmt"
	"io/fs"
	"slices"

	"github.com/colinmarc/hdfs/v2"
)

// access is what a new entry of some folder must be given.
type access struct {
	mode  fs.FileMode // to create it with
	chmod bool        // a default ACL may narrow the mode that was asked for
	group string      // empty if the folder hands down the right one
}

// accessIn follows Hadoop's own client: a default ACL takes the place of the umask.
func (h *hdfsTree) accessIn(c *connection, dir string, info fs.FileInfo) (a access, err error) {
	folder := info.(*hdfs.FileInfo)
	if folder.OwnerGroup() != h.options.Group {
		a.group = h.options.Group
	}
	if h.options.Mode != 0 {
		a.mode, a.chmod = h.options.Mode, folder.HasAcl()
		return a, nil
	}
	a.mode = 0o666 &^ h.umask
	if folder.HasAcl() {
		acl, err := c.GetAclStatus(dir)
		if err != nil {
			return a, err
		}
		if slices.ContainsFunc(acl.Entries, func(e hdfs.AclEntry) bool { return e.Scope == hdfs.AclDefaultScope }) {
			a.mode = 0o666
		}
	}
	return a, nil
}

func (a access) apply(c *connection, name string) error {
	if a.group != "" {
		if err := c.Chown(name, "", a.group); err != nil {
			return fmt.Errorf("set group %s as user %s: %w", a.group, c.User(), err)
		}
	}
	if a.chmod {
		return c.Chmod(name, a.mode)
	}
	return nil
}
