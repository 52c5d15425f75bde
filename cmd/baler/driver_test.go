package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/baler/baler/internal/compact"
	"github.com/baler/baler/internal/control"
	"github.com/baler/baler/internal/report"
	"github.com/baler/baler/internal/testing/feedtest"
)

// drive starts the real program as deploy/spark.py does. run is given each task, and returns what that has printed.
func drive(t *testing.T, run func(order) (string, error), args ...string) outcome {
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	require.NoError(t, err)
	syscall.CloseOnExec(ends[0])
	syscall.CloseOnExec(ends[1])
	ours, theirs := os.NewFile(uintptr(ends[0]), "ours"), os.NewFile(uintptr(ends[1]), "theirs")
	defer ours.Close()
	var stdout, stderr strings.Builder
	command := exec.CommandContext(t.Context(), balerBinary(t), slices.Concat(args[:1], []string{"--driver=3", "--tasks=3"}, args[1:])...)
	command.ExtraFiles, command.Stdout, command.Stderr = []*os.File{theirs}, &stdout, &stderr
	require.NoError(t, errors.Join(command.Start(), theirs.Close()))
	var orders []order
	for lines := json.NewDecoder(ours); lines.Decode(&orders) == nil; orders = nil {
		var answered answer
		for _, o := range orders {
			output, err := run(o)
			if answered.Outputs = append(answered.Outputs, output); err != nil {
				answered.Error = err.Error()
			}
		}
		require.NoError(t, json.NewEncoder(ours).Encode(answered))
	}
	_ = command.Wait()
	return outcome{command.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// executor runs tasks in a folder, and counts them.
type executor struct {
	t   *testing.T
	dir string
	ran atomic.Int32
}

func (e *executor) run(o order) (string, error) {
	e.ran.Add(1)
	command := exec.CommandContext(e.t.Context(), balerBinary(e.t), o.Args...)
	command.Dir = e.dir
	input, err := command.StdinPipe()
	if err != nil {
		return "", err
	}
	go func() { _, _ = fmt.Fprintln(input, o.Input) }()
	output, err := command.Output()
	if failed, is := errors.AsType[*exec.ExitError](err); is {
		err = errors.New(string(failed.Stderr))
	}
	return string(output), err
}

func TestAReplayInTasksEndsAsAnyReplayDoes(t *testing.T) {
	t.Parallel()
	for _, besideSidecar := range []bool{false, true} {
		rig := feedtest.NewRig(t, "input: {horizon: 2d}")
		rig.Land(feedtest.Generate(feedtest.Shape{Drops: 30, Hours: 200, Rows: 20, Reach: 100, Retries: 0.3, Rejects: 0.02, Resent: 0.1})...)
		if besideSidecar {
			startSidecar(t, "-c", rig.ConfigFile())
		}
		workers, args := &executor{t: t, dir: rig.Dir}, []string{"replay", "-c", rig.ConfigFile(), "--from", "2024-03-01", "--to", "2024-03-12", "--json"}

		failed := drive(t, func(order) (string, error) { return "", errors.New("no executor is left") }, args...)
		require.Equal(t, control.ExitFailed, failed.code, failed.stderr)
		assert.Contains(t, failed.stderr, "a task has failed: no executor is left; the same command goes on from 2024-03-01T22")

		ended := drive(t, workers.run, args...)
		require.Equal(t, control.ExitFound, ended.code, ended.stderr)
		var summary report.Summary
		require.NoError(t, json.Unmarshal([]byte(ended.stdout), &summary))
		rig.RequireTable()
		assert.Equal(t, []int64{rig.Model.Counts.Rows, rig.Model.Counts.Rejects}, []int64{summary.Rows, summary.Rejects})
		assert.Len(t, rig.Files(), summary.Files.Count)
		assert.GreaterOrEqual(t, workers.ran.Load(), int32(3))
	}
}

func TestWhatCannotBeCutIntoTasksIsRefused(t *testing.T) {
	p := newProject(t, "")
	assert.Contains(t, p.run(control.ExitUsage, "replay", "--tasks", "3"), "spark-submit")
	assert.Contains(t, p.run(control.ExitUsage, "replay", "--driver=99", "--tasks=3", "--from", "2024-03-01"), "both --from and --to")
	assert.Contains(t, p.run(control.ExitUsage, "replay", "--driver=99", "--tasks=3", "--from", "2024-03-01", "--to", "2024-03-01", "--dry-run"), "one machine")
}

func TestACompactionInSharesEqualsOneOnOneMachine(t *testing.T) {
	var reports [2][2]compact.Report
	for inShares := range 2 {
		p := projectWithSmallFiles(t)
		for i := range 20 {
			p.write(fmt.Sprintf("clicks/dt=%d/hour=%d/%d.csv", 2+i%2, i%3, i), fmt.Sprintf("id,page\n%d,home\n", i))
		}
		for i, flag := range []string{"--apply=false", "--apply"} {
			args, workers := []string{"compact", p.path("clicks"), "--settle", "0", "--json", flag}, &executor{t: t, dir: t.TempDir()}
			var ended outcome
			if inShares == 0 {
				ended = baler(t, 0, args...)
			} else {
				ended = drive(t, workers.run, args...)
				require.Zero(t, ended.code, ended.stderr)
				assert.EqualValues(t, 3, workers.ran.Load())
			}
			require.NoError(t, json.Unmarshal([]byte(strings.ReplaceAll(ended.stdout, p.dir, "")), &reports[inShares][i]))
		}
	}
	assert.Equal(t, reports[0], reports[1])
	assert.Equal(t, 8, reports[1][1].After.Files)
}

func TestAShareThatRunsTwiceAtOnceMergesOnce(t *testing.T) {
	p := projectWithSmallFiles(t)
	workers := &executor{t: t, dir: t.TempDir()}
	twice := func(o order) (string, error) {
		var twin errgroup.Group
		twin.Go(func() error { _, err := workers.run(o); return err })
		output, err := workers.run(o)
		return output, errors.Join(err, twin.Wait())
	}
	ended := drive(t, twice, "compact", p.path("clicks"), "--settle", "0", "--apply")
	require.Zero(t, ended.code, ended.stderr)
	assert.Contains(t, ended.stdout, "4 files (48 B) became 2 (32 B).")
}

func TestCompactTakesAKeytab(t *testing.T) {
	p := projectWithSmallFiles(t)
	t.Chdir(p.dir)
	assert.Contains(t, baler(t, control.ExitUsage, "compact", "clicks", "--principal", "baler").stderr, "--principal needs --keytab")
	assert.Contains(t, baler(t, control.ExitUsage, "compact", "clicks", "--keytab", "hdfs://ns/baler.keytab").stderr, "--keytab: must be a file on local disk")
	assert.Contains(t, baler(t, 0, "compact", "clicks", "--settle", "0", "--keytab", "baler.keytab", "--principal", "baler").stdout, "would become about 2")
}
