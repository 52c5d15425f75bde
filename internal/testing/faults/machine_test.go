package faults

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/storage"
)

func open(t *testing.T, m *Machine) storage.FS {
	fsys, err := m.Open(t.TempDir(), storage.Options{})
	require.NoError(t, err)
	return fsys
}

// run takes steps such as "write a 1; rename a b; sync .", up to the first that fails.
func run(fsys storage.FS, steps string) (err error) {
	for step := range strings.SplitSeq(steps, ";") {
		switch s := strings.Fields(step); s[0] {
		case "write":
			err = storage.WriteFile(fsys, s[1], func(w io.Writer) error { _, err := io.WriteString(w, s[2]); return err })
		case "scribble":
			var w storage.Writer
			if w, err = fsys.Create(s[1]); err == nil {
				_, err = io.WriteString(w, s[2])
				w.Abort()
			}
		case "mkdir":
			err = fsys.MkdirAll(s[1])
		case "rename":
			err = fsys.Rename(s[1], s[2])
		case "exchange":
			err = fsys.Exchange(s[1], s[2])
		case "remove":
			err = fsys.RemoveAll(s[1])
		case "sync":
			err = fsys.SyncDir(s[1])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func files(t *testing.T, fsys storage.FS) string {
	var found []string
	require.NoError(t, fs.WalkDir(os.DirFS(fsys.String()), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(filepath.Join(fsys.String(), name))
		found = append(found, name+"="+string(text))
		return err
	}))
	return strings.Join(found, " ")
}

func TestPowerCutLosesWhatWasNotSynced(t *testing.T) {
	const twoFolders = "mkdir d; mkdir e; sync .; write d/a 1; sync d; write e/b 2; sync e; "
	for steps, want := range map[string]string{
		"write a 1":                                        "",
		"write a 1; sync .":                                "a=1",
		"scribble a 1; sync .":                             "a=",
		"scribble a 1; rename a b; sync .":                 "b=",
		"mkdir d; write d/a 1; sync d":                     "",
		"mkdir d; write d/a 1; rename d e; sync .":         "",
		"mkdir d; write d/a 1; rename d e; sync .; sync e": "e/a=1",
		"write a 1; sync .; write a 2":                     "a=1",
		twoFolders + "remove d":                            "d/a=1 e/b=2",
		twoFolders + "remove d; sync .":                    "e/b=2",
		twoFolders + "rename d/a e/b; rename e/b e/c":      "d/a=1 e/b=2",
		twoFolders + "rename d/a e/b; sync e":              "e/b=1",
		twoFolders + "write d/c 3; rename d/c e/c; sync e": "d/a=1 e/b=2 e/c=3",
		twoFolders + "write d/c 3; exchange d e":           "d/a=1 e/b=2",
		twoFolders + "write d/c 3; exchange d e; sync .":   "d/b=2 e/a=1",
	} {
		if strings.Contains(steps, "exchange") && runtime.GOOS != "linux" {
			continue
		}
		m := New(t)
		fsys := open(t, m)
		require.NoError(t, run(fsys, steps), steps)
		m.CutPower()
		assert.Equal(t, want, files(t, fsys), steps)
	}
}

func TestEachFaultDoesWhatItSays(t *testing.T) {
	for fault, want := range map[Fault]struct {
		files                string
		later, read, another bool
	}{
		ErrorOnce:       {"a=", true, true, true},
		ErrorFromThenOn: {"a=", false, false, false},
		Outage:          {"a=", false, false, true},
		DiskFull:        {"a=12", false, true, false},
		LostReply:       {"a=1234", true, true, true},
		Crash:           {"a=", false, false, false},
		PowerLoss:       {"", false, false, false},
	} {
		m := New(t)
		m.Fault, m.N = fault, 2
		fsys, another := open(t, m), open(t, m)
		m.Arm()
		err := run(fsys, "write a 1234")
		require.ErrorIs(t, err, ErrInjected, fault)
		assert.Equal(t, fault == DiskFull, errors.Is(err, syscall.ENOSPC), fault)
		assert.Equal(t, "write", m.Struck().Kind, fault)
		assert.Equal(t, want.files, files(t, fsys), fault)
		_, err = fsys.List(".")
		assert.Equal(t, want.read, err == nil, fault)
		assert.Equal(t, want.later, fsys.MkdirAll("d") == nil, fault)
		assert.Equal(t, want.another, another.MkdirAll("d") == nil, fault)
		assert.Equal(t, want.another, m.Intercept(func() error { return nil }) == nil, fault)
		m.Mend()
		assert.NoError(t, fsys.MkdirAll("d"), fault)
	}
}

func TestSweepStrikesEveryPointOfAnAtomicReplacement(t *testing.T) {
	outcomes := map[string]bool{}
	struck := Sweep(t, 0, func(t *testing.T, m *Machine) {
		fsys := open(t, m)
		require.NoError(t, run(fsys, "write a old; sync ."))
		m.Check = func(Op) error {
			text, err := os.ReadFile(filepath.Join(fsys.String(), "a"))
			outcomes[string(text)] = true
			return err
		}
		m.Arm()
		err := run(fsys, "write b new; rename b a; sync .")
		assert.Equal(t, m.Fault != "", err != nil)
		m.Mend()
	})
	assert.Equal(t, 5*len(All), struck)
	assert.Equal(t, map[string]bool{"old": true, "new": true}, outcomes)
}
