// Package testenv finds what some tests need beyond Go. Where it is absent they skip, except in
// CI, where they fail.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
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

// goMod is asked for before any test changes its folder.
var goMod, _ = exec.Command("go", "env", "GOMOD").Output()

// Project returns a path in the project.
func Project(name string) string { return filepath.Join(filepath.Dir(string(goMod)), name) }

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
