package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/control"
	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/table"
	"github.com/baler/baler/internal/testing/feedtest"
)

func TestOneWriterToATable(t *testing.T) { contestTable(t) }

// contestTable has balers with two state directories want one table.
func contestTable(t *testing.T, keys ...string) {
	r := feedtest.NewRig(t, append(keys, "input: {poll: 100ms}, flush: {grace: 0s, correct_every: 0s}")...)
	first := []string{"-c", r.ConfigFile()}
	second := func(code int, command string) string {
		return baler(t, code, command, "-c", r.ConfigFile(), "--state", r.State+"-2").stderr
	}
	drops := 0
	land := func() {
		drops++
		r.Land(feedtest.NewDrop(0, fmt.Sprint(drops, ".csv"), feedtest.Copy(fmt.Sprint(drops), 0, "1.00"), feedtest.Copy("again", drops, "2.00")))
	}
	holderFile := func() string {
		locks, err := r.Table.List(".baler/writers")
		require.NoError(t, err)
		require.Len(t, locks, 1)
		return path.Join(".baler/writers", locks[0].Name, "holder.json")
	}
	letLeaseLapse := func() { require.NoError(t, r.Table.Touch(holderFile(), time.Now().Add(-62*time.Second))) }
	dieElsewhere := func() {
		startSidecar(t, first...).stop(os.Kill)
		text, err := storage.ReadFile(r.Table, holderFile())
		require.NoError(t, err)
		var dead table.Holder
		require.NoError(t, json.Unmarshal(text, &dead))
		dead.Host = "elsewhere"
		require.NoError(t, storage.WriteFile(r.Table, holderFile(), func(w io.Writer) error { return json.NewEncoder(w).Encode(dead) }))
	}

	t.Log("while one runs, the other is refused")
	land()
	holder := startSidecar(t, first...)
	holder.awaitOutput("msg=published")
	for _, command := range []string{"replay", "run"} {
		require.Contains(t, second(control.ExitLocked, command), fmt.Sprintf("pid %d, state %s", holder.cmd.Process.Pid, r.State))
	}

	t.Log("a holder that died on this host is replaced at once")
	holder.stop(os.Kill)
	land()
	second(0, "replay")
	r.RequireTable()

	t.Log("so is one that died on another host, if its state has come along")
	dieElsewhere()
	land()
	baler(t, 0, append([]string{"replay"}, first...)...)
	r.RequireTable()

	t.Log("and otherwise, when its lease has lapsed")
	dieElsewhere()
	land()
	require.Regexp(t, "on elsewhere .* lapses within 1m", second(control.ExitLocked, "replay"))
	letLeaseLapse()
	second(0, "replay")
	r.RequireTable()

	t.Log("a paused holder is replaced too, and when it wakes it is refused in its turn")
	holder = startSidecar(t, first...)
	holder.signal(syscall.SIGSTOP)
	var status syscall.WaitStatus
	_, err := syscall.Wait4(holder.cmd.Process.Pid, &status, syscall.WUNTRACED, nil)
	require.NoError(t, err)
	land()
	second(control.ExitLocked, "replay")
	letLeaseLapse()
	successor := startSidecar(t, append(first, "--state", r.State+"-2")...)
	holder.signal(syscall.SIGCONT)
	holder.awaitOutput("is being written by")
	require.NotContains(t, holder.output.String(), "msg=published")
	require.Zero(t, successor.stop(syscall.SIGTERM))
	land()
	baler(t, 0, append([]string{"replay"}, first...)...)
	r.RequireTable()
}
