package main

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

// A process is a running command whose memory is being watched.
type process struct {
	*exec.Cmd
	output  bytes.Buffer
	started time.Time
	// peakAnon is the most resident memory, in kB, that no file backed.
	peakAnon atomic.Int64
	ended    atomic.Bool
}

// usage is what a command took. user is the part of cpu that was spent outside the kernel. Memory is in MB.
type usage struct{ seconds, cpu, user, rss, anon float64 }

func start(args ...string) *process {
	p := prepare(args...)
	p.launch()
	return p
}

func prepare(args ...string) *process {
	p := &process{Cmd: exec.Command(args[0], args[1:]...)}
	p.Stdout, p.Stderr = &p.output, &p.output
	return p
}

func (p *process) launch() {
	forgetOwnPeak()
	p.started = time.Now()
	check(p.Start())
	go func() {
		for ; !p.ended.Load(); time.Sleep(20 * time.Millisecond) {
			p.peakAnon.Store(max(p.peakAnon.Load(), p.anon()))
		}
	}()
}

// forgetOwnPeak is needed because Linux starts a child's peak memory at that of its parent.
func forgetOwnPeak() {
	debug.FreeOSMemory()
	check(os.WriteFile("/proc/self/clear_refs", []byte("5"), 0))
}

// anon is the resident memory, in kB, that no file backs.
func (p *process) anon() (kB int64) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Process.Pid))
	_, rest, _ := strings.Cut(string(status), "RssAnon:")
	_, _ = fmt.Sscan(rest, &kB) // 0 once the process has ended
	return kB
}

// cpu is the processor time so far, in seconds, of all threads.
func (p *process) cpu() (seconds float64) {
	for _, thread := range must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", p.Process.Pid))) {
		if stat, err := os.ReadFile(thread); err == nil {
			seconds += must(strconv.ParseFloat(strings.Fields(string(stat))[0], 64)) / 1e9
		}
	}
	return seconds
}

func (p *process) wait() usage {
	err := p.Wait()
	p.ended.Store(true)
	if err != nil {
		panic(fmt.Sprintf("%s: %v\n%s", p, err, &p.output))
	}
	return usage{
		seconds: time.Since(p.started).Seconds(),
		cpu:     (p.ProcessState.UserTime() + p.ProcessState.SystemTime()).Seconds(),
		user:    p.ProcessState.UserTime().Seconds(),
		rss:     megabytes(p.ProcessState.SysUsage().(*syscall.Rusage).Maxrss),
		anon:    megabytes(p.peakAnon.Load()),
	}
}

func megabytes(kB int64) float64 { return float64(kB) * 1024 / 1e6 }

// measure gives each command the same start: no earlier writes pending, and its input just read.
func measure(input string, args ...string) usage {
	syscall.Sync()
	eachFile(input, func(path string, _ int64) {
		file := must(os.Open(path))
		defer file.Close()
		must(io.Copy(io.Discard, file))
	})
	return start(args...).wait()
}

// evict takes a folder's files out of the page cache. It uses GNU dd, so that the benchmark builds on any system.
func evict(dir string) {
	syscall.Sync()
	start("find", dir, "-type", "f", "-exec", "dd", "if={}", "iflag=nocache", "count=0", "status=none", ";").wait()
}

func eachFile(dir string, visit func(path string, size int64)) {
	check(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			visit(path, must(entry.Info()).Size())
		}
		return err
	}))
}

// sizeOf returns the MB in a folder's files that have an ending.
func sizeOf(dir, ending string) (total float64) {
	eachFile(dir, func(path string, size int64) {
		if strings.HasSuffix(path, ending) {
			total += float64(size) / 1e6
		}
	})
	return total
}
