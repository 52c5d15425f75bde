// Package testenv finds what some tests need beyond Go. Where it is absent they skip, except in
// CI, where they fail.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

// Missing ends a test that cannot run here.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("CI needs %s", what)
	}
	t.Skipf("needs %s", what)
}

// Project returns a path in the project.
func Project(name string) string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(file, "../../..", name)
}

// Data returns the path of public test data, which is kept beside the project.
func Data(t testing.TB, name string) string {
	t.Helper()
	path := Project(filepath.Join("../shared/data", name))
	if _, err := os.Stat(path); err != nil {
		Missing(t, path)
	}
	return path
}

// Program returns the path of an installed program.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, name)
	}
	return path
}
