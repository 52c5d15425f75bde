package storage

import (
	"errors"
	"fmt"
	"io/fs"
)

// FolderMode lets whoever may read a file enter its folder.
func FolderMode(file fs.FileMode) fs.FileMode { return file | file&0o444>>2 }

// OwnerKept forgives a refusal to change the owner, if the group may read the file or write the folder.
func OwnerKept(mode fs.FileMode, owner any, err error) error {
	needed := fs.FileMode(0o040)
	if mode.IsDir() {
		needed = 0o070
	}
	if err == nil || errors.Is(err, fs.ErrPermission) && mode&needed == needed {
		return nil
	}
	return fmt.Errorf("keep the owner (run baler as user %v): %w", owner, err)
}
