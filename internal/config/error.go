package config

import (
	"fmt"
	"strings"
)

// An Error is a wrong configuration or flag.
type Error struct {
	// Origin is a file and line, or a flag.
	Origin  string
	Key     string
	Problem string
}

func (e *Error) Error() string {
	text := e.Problem
	for _, part := range []string{e.Key, e.Origin} {
		if part != "" {
			text = part + ": " + text
		}
	}
	return text
}

// origins say where each key was given.
type origins map[string]string

// wrong blames a key's own line or, if it was left out, the line of the section that lacks it.
func (o origins) wrong(file, key, format string, args ...any) *Error {
	e := &Error{Origin: file, Key: key, Problem: fmt.Sprintf(format, args...)}
	for section := key; section != ""; section = section[:max(0, strings.LastIndex(section, "."))] {
		if origin, given := o[section]; given {
			e.Origin = origin
			break
		}
	}
	return e
}
