package hive

import (
	"fmt"
	"net/url"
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

// uncovered returns the partitions whose period none of the others overlaps. The two lists may
// differ in spelling (hour=7) and in length of period (a day).
func uncovered(names, others []string) []string {
	named, hours := map[string]bool{}, map[schema.Hour]bool{}
	for _, name := range others {
		named[name] = true
		for f := schema.FolderAt(name); f.Dated() && f.Period.From <= f.Period.To; f.Period.From++ {
			hours[f.Period.From] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		for f := schema.FolderAt(name); f.Dated() && f.Period.From <= f.Period.To; f.Period.From++ {
			if hours[f.Period.From] {
				return true
			}
		}
		return named[name]
	})
}

// summarize names a few partitions, or counts many.
func summarize(names []string) string {
	if len(names) <= 5 {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%d partitions between %s and %s", len(names), names[0], names[len(names)-1])
}
