package main

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// erasure erases users from the standard table, which each round replays anew.
func erasure(dir string) {
	s, _ := standardFeed(dir, 4)
	many := make([]string, 100_000)
	for i := range many {
		many[i] = fmt.Sprint(50 * (i + 1))
	}
	cases := []struct {
		name      string
		users     []string
		withDrops bool
		runs      []usage
		replays   []usage
		events    int
	}{
		{name: "one user", users: []string{s.someUser()}}, {name: "one user, with the drops there", users: []string{s.someUser()}, withDrops: true},
		{name: "a user who comes every hour", users: []string{s.regularUser()}},
		{name: "the busiest user", users: []string{"1"}}, {name: "100,000 users", users: many},
	}
	var replays []usage
	for range *rounds {
		for i := range cases {
			c := &cases[i]
			replay := s.replay()
			replays, c.replays = append(replays, replay), append(c.replays, replay)
			var u usage
			u, c.events = s.erase(c.users, c.withDrops)
			c.runs = append(c.runs, u)
		}
	}
	figure("replay", "%.1f s", median(replays, wall))
	for _, c := range cases {
		figure(c.name, "%d events in %.1f s, %s of a replay; %.0f MB RSS",
			c.events, median(c.runs, wall), ratiosOf(c.runs, c.replays, wall), median(c.runs, resident))
	}
}

// someUser returns that of the first row of the drop in the middle.
func (s site) someUser() string {
	drops := must(filepath.Glob(s.landing + "/*/*/*.csv"))
	row := strings.SplitN(string(must(os.ReadFile(drops[len(drops)/2]))), "\n", 3)[1]
	return strings.Split(row, ",")[1]
}

// regularUser returns the median one, by number of events, of those who have some in every hour, and so in every file.
func (s site) regularUser() string {
	events, hours, folders := map[string]int{}, map[string]int{}, must(filepath.Glob(s.landing+"/*/*"))
	for hour, folder := range folders {
		for _, drop := range must(filepath.Glob(folder + "/*.csv")) {
			for _, row := range strings.Split(strings.TrimSpace(string(must(os.ReadFile(drop)))), "\n")[1:] {
				user := strings.Clone(strings.SplitN(row, ",", 3)[1])
				if events[user]++; hours[user] == hour {
					hours[user]++
				}
			}
		}
	}
	maps.DeleteFunc(events, func(user string, _ int) bool { return hours[user] < len(folders) })
	users := slices.SortedFunc(maps.Keys(events), func(a, b string) int { return cmp.Or(events[a]-events[b], cmp.Compare(a, b)) })
	return users[len(users)/2]
}

// erase has DuckDB check that the users' rows have gone, and no other has changed.
func (s site) erase(users []string, withDrops bool) (u usage, events int) {
	list := filepath.Join(filepath.Dir(s.config), "users.txt")
	check(os.WriteFile(list, []byte(strings.Join(users, "\n")+"\n"), 0o666))
	census := func() (theirs int, others string) {
		p := start(peersCommand("census", list, s.table)...)
		p.wait()
		must(fmt.Sscan(p.output.String(), &theirs, &others))
		return theirs, others
	}
	events, before := census()
	command := s.command("erase", "--column", "user_id", "--values-from", list, "--apply")
	if withDrops {
		u = measure(filepath.Dir(s.config), append([]string{"sh", "-c", `"$@"; test $? = 3`, "sh"}, command...)...)
	} else {
		check(os.Rename(s.landing, s.landing+".away"))
		u = measure(s.table, command...)
		check(os.Rename(s.landing+".away", s.landing))
	}
	if left, after := census(); left > 0 || after != before {
		panic(fmt.Sprintf("%d events are left, and the others went from %s to %s", left, before, after))
	}
	return u, events
}
