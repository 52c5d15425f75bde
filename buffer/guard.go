package buffer

import (
	"fmt"
	"runtime/debug"
)

// guard turns the panic or memory fault by which bbolt meets a bad page into ErrDamaged.
func guard(use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", ErrDamaged, cause)
		}
	}()
	return use()
}
