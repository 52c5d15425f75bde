package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

const monthDays, monthTasks = 30, 3

// month makes a feed of monthDays, and returns the arguments that name its range.
func month(dir string, perHour, rows int) (s site, args []string) {
	s = newSite(dir)
	newShop().fill(s.landing, firstHour, 24*monthDays, perHour, rows)
	return s, []string{"--from", firstHour.Format(time.DateOnly), "--to", firstHour.AddDate(0, 0, monthDays).Format(time.DateOnly)}
}

// commitsOfManyDrops tells what the committer spends on a drop from what it spends on a partition.
func commitsOfManyDrops(dir string) {
	const few, many = 2, 42
	seconds := map[int]float64{}
	for _, perHour := range []int{few, many} {
		s, args := month(dir, perHour, 17)
		var committers []usage
		for range *rounds {
			s.clear()
			committer, _ := s.drive(monthTasks, args)
			committers = append(committers, committer)
		}
		s.verify("first")
		seconds[perHour] = median(committers, wall) / (24 * monthDays)
		check(os.RemoveAll(s.landing))
	}
	perDrop := (seconds[many] - seconds[few]) / (many - few)
	figure("the committer", "%.3f ms a drop, and %.1f ms a partition of one file", perDrop*1e3, (seconds[few]-few*perDrop)*1e3)
}

// tasksAgainstOneReplay cuts 30 thin days into three tasks. It is their driver, and runs one after another.
func tasksAgainstOneReplay(dir string) {
	s, args := month(dir, 2, dropRows)
	var whole, committers, sums, middles []usage
	for range *rounds {
		s.clear()
		whole = append(whole, measure(s.landing, s.command("replay", args...)...))
		s.clear()
		committer, ran := s.drive(monthTasks, args)
		if len(ran) != monthTasks {
			panic(fmt.Sprintf("%d tasks have run", len(ran)))
		}
		committers, middles, sums = append(committers, committer), append(middles, ran[1]), append(sums, usage{cpu: ran[0].cpu + ran[1].cpu + ran[2].cpu})
	}
	s.verify("first")
	figure(fmt.Sprintf("one replay of %.1f GB", sizeOf(s.landing, ".csv")/1e3), "%.1f s of processor time", median(whole, processor))
	figure("three tasks of ten days", "%.1f s: %s times", median(sums, processor), ratiosOf(sums, whole, processor))
	figure("the middle one, with both margins", "%.1f s: %s times its third; %.0f MB RSS", median(middles, processor), ratiosOf(middles, whole, processor).times(monthTasks), median(middles, resident))
	figure("the committer, for each task", "%.2f s, and %.2f s of processor time, for %d drops", median(committers, wall)/monthTasks, median(committers, processor)/monthTasks, 48*monthDays/monthTasks)
}

// drive returns what the committer took, less the time that it waited, and what each task took.
func (s site) drive(tasks int, args []string) (committer usage, ran []usage) {
	ends := must(syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0))
	ours, theirs := os.NewFile(uintptr(ends[0]), "ours"), os.NewFile(uintptr(ends[1]), "theirs")
	defer ours.Close()
	p := prepare(s.command("replay", append(args, "--driver=3", fmt.Sprint("--tasks=", tasks))...)...)
	p.ExtraFiles = []*os.File{theirs}
	p.launch()
	check(theirs.Close())
	var orders []struct {
		Args  []string
		Input string
	}
	waited := 0.0
	for lines := json.NewDecoder(ours); lines.Decode(&orders) == nil; {
		began := time.Now()
		for _, order := range orders {
			task := prepare(append([]string{must(filepath.Abs(*baler))}, order.Args...)...)
			task.Dir = filepath.Dir(s.config)
			input := must(task.StdinPipe())
			task.launch()
			must(fmt.Fprintln(input, order.Input))
			ran = append(ran, task.wait())
		}
		waited += time.Since(began).Seconds()
		must(fmt.Fprintln(ours, "{}"))
	}
	committer = p.wait()
	committer.seconds -= waited
	return committer, ran
}
