// Package panics turns a panic into an error, so that a bug ends only the work that met it.
package panics

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// An Error is a panic that was caught. It matches no other error, whatever the panic's value was.
type Error struct {
	Value any
	// stack leads from where the panic was raised to the work that Catch was given.
	stack []runtime.Frame
}

// Error has the stack below its first line, so that the stack reaches whichever log the error does.
func (e *Error) Error() string {
	var text strings.Builder
	fmt.Fprintf(&text, "a bug in baler, please report it: panic: %v", e.Value)
	for _, frame := range e.stack {
		fmt.Fprintf(&text, "\n\t%s %s:%d", frame.Function, frame.File, frame.Line)
	}
	return text.String()
}

var (
	ownPackage = reflect.TypeFor[Error]().PkgPath()
	ownModule  = strings.TrimSuffix(ownPackage, "internal/panics")
)

// RaisedIn reports whether the panic came from a library, or from another one that it called, with
// none of baler's code in between. The library is named by its import path.
func (e *Error) RaisedIn(library string) bool {
	for _, frame := range e.stack {
		if strings.HasPrefix(frame.Function, ownModule) {
			return false
		}
		if strings.HasPrefix(frame.Function, library) {
			return true
		}
	}
	return false
}

// In reports whether an error is or wraps a panic.
func In(err error) bool {
	_, is := errors.AsType[*Error](err)
	return is
}

// Catch returns the error of some work, or an *Error if the work panics. It cannot catch a panic in
// another goroutine, so each goroutine needs a Catch of its own.
func Catch(work func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = &Error{Value: value, stack: panickingStack()}
		}
	}()
	return work()
}

// CatchFunc is Catch for work that returns no error.
func CatchFunc(work func()) error {
	return Catch(func() error {
		work()
		return nil
	})
}

// panickingStack returns the stack of the first panic, if deferred calls have raised more since.
func panickingStack() (stack []runtime.Frame) {
	callers := make([]uintptr, 100)
	frames := runtime.CallersFrames(callers[:runtime.Callers(1, callers)])
	for {
		frame, more := frames.Next()
		stack = append(stack, frame)
		if frame.Function == "runtime.gopanic" {
			stack = nil
		}
		if !more || frame.Function == ownPackage+".Catch" {
			return stack
		}
	}
}

// A Group is an errgroup.Group in which a goroutine's panic is that goroutine's error.
type Group struct{ errgroup.Group }

// Go runs work in a new goroutine.
func (g *Group) Go(work func() error) {
	g.Group.Go(func() error { return Catch(work) })
}

// Each does the jobs from 0 up to count on some goroutines, until one fails or panics. work is told which
// goroutine it is on, so that each can reuse its memory. One goroutine does the jobs in order.
func Each(ctx context.Context, goroutines, count int, work func(ctx context.Context, goroutine, job int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	var taken atomic.Int64
	for goroutine := range min(goroutines, count) {
		group.Go(func() (err error) {
			for job := int(taken.Add(1)) - 1; job < count && err == nil; job = int(taken.Add(1)) - 1 {
				if err = ctx.Err(); err == nil {
					err = Catch(func() error { return work(ctx, goroutine, job) })
				}
			}
			return err
		})
	}
	return group.Wait()
}
