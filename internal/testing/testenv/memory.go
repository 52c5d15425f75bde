package testenv

import (
	"os"
	"runtime/debug"
	"syscall"
)

// PreferMemory moves the tests' temporary folders to a file system in memory, if the machine has a
// roomy one and TMPDIR is not set. On a disk, tests that commit all the time spend most of it on syncs.
func PreferMemory() {
	const folder, room = "/dev/shm", 1 << 30
	var fs syscall.Statfs_t
	if os.Getenv("TMPDIR") == "" && syscall.Statfs(folder, &fs) == nil && float64(fs.Bavail)*float64(fs.Bsize) >= room {
		_ = os.Setenv("TMPDIR", folder) // the name is valid
	}
}

// CollectSeldom lets the heap grow ninefold between collections. It suits tests that open one small
// feed after another, and so leave nothing on the heap but garbage. The limit is for a collection
// that happens to find much in use, since nine times that may be more than the machine has.
func CollectSeldom() {
	debug.SetGCPercent(800)
	debug.SetMemoryLimit(1 << 30)
}
