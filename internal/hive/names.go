package hive

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	hms "github.com/beltran/gohive/hive_metastore"

	"github.com/baler/baler/internal/schema"
)

// partitionDirs returns the names of a feed's partitions, in order and each once.
func partitionDirs(def *schema.Table, partitions []schema.Hour) []string {
	names := make([]string, len(partitions))
	for i, p := range partitions {
		names[i] = def.Layout().Dir(p)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// partitionName spells a partition as the metastore does, which is also its usual folder.
func partitionName(table *hms.Table, p *hms.Partition) string {
	var name strings.Builder
	for i, value := range p.Values {
		name.WriteString("/" + table.PartitionKeys[i].Name + "=")
		for _, b := range []byte(value) {
			if b < ' ' || strings.IndexByte("\"#%'*/:=?\\\x7f{[]^", b) >= 0 {
				fmt.Fprintf(&name, "%%%02X", b)
			} else {
				name.WriteByte(b)
			}
		}
	}
	return strings.TrimPrefix(name.String(), "/")
}

// partitionValues is the reverse of partitionName.
func partitionValues(name string) (values []string) {
	for folder := range strings.SplitSeq(name, "/") {
		_, value, _ := strings.Cut(folder, "=")
		if plain, err := url.PathUnescape(value); err == nil {
			value = plain
		}
		values = append(values, value)
	}
	return values
}

func without(names, others []string) []string {
	others = slices.Sorted(slices.Values(others))
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, found := slices.BinarySearch(others, name)
		return found
	})
}

var periodSyntax = regexp.MustCompile(`(?i)(?:^|/)dt=([^/]+)(?:/hour=0?(\d+))?`)

// uncovered returns the partitions whose period none of the others overlaps. The two lists may
// differ in spelling (hour=7) and in length of period (a day).
func uncovered(names, others []string) []string {
	type period struct{ day, hour string }
	parse := func(name string) period {
		if match := periodSyntax.FindStringSubmatch(name); match != nil {
			return period{match[1], match[2]}
		}
		return period{day: name}
	}
	periods, days := map[period]bool{}, map[string]bool{}
	for _, name := range others {
		p := parse(name)
		periods[p], days[p.day] = true, true
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		p := parse(name)
		return periods[p] || periods[period{day: p.day}] || p.hour == "" && days[p.day]
	})
}

// summarize names a few partitions, or counts many.
func summarize(names []string) string {
	if len(names) <= 5 {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%d partitions between %s and %s", len(names), names[0], names[len(names)-1])
}
