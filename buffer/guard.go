package buffer

import (
	"errors"
	"fmt"
	"runtime/debug"

	bolt "go.etcd.io/bbolt"

	"github.com/baler/baler/internal/panics"
)

// guard turns the two ways in which a bad page stops a program into ErrDamaged: a panic that bbolt
// raises, and a memory fault at an address where the file is mapped. Any other panic is a bug that
// says nothing about the file, so it becomes an ordinary error.
func guard(mapped func(address uintptr) bool, use func() error) error {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	err := panics.Catch(use)
	caught, panicked := errors.AsType[*panics.Error](err)
	if !panicked {
		return err
	}
	fault, faulted := caught.Value.(interface{ Addr() uintptr })
	if caught.RaisedIn("go.etcd.io/bbolt") || faulted && mapped(fault.Addr()) {
		return fmt.Errorf("%w: %v", ErrDamaged, caught.Value)
	}
	return err
}

// maps reports whether an address is in bbolt's map of the file.
func (b *Buffer) maps(address uintptr) (inside bool) {
	_ = panics.Catch(func() error { // a file that cannot even be asked is left to the check at the next start
		return b.db.View(func(tx *bolt.Tx) error {
			inside = address-b.db.Info().Data < uintptr(tx.Size())
			return nil
		})
	})
	return inside
}
