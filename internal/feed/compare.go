package feed

import (
	"io"
	"log/slog"
	"maps"
	"slices"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/ingest"
	"github.com/baler/baler/internal/holdings"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/writer"
)

// An inventory keeps the state's holdings, the table's record of them and the table's files in
// agreement. It lives for one attempt, and takes each day to stay as it has once found it.
type inventory struct {
	files  publishedFiles
	buffer *buffer.Buffer
	log    *slog.Logger
	// trusting takes the files as they are, and looks for no loss.
	trusting bool

	compared map[schema.Hour]bool
	// marks are those of the table's records, or nil until they are listed.
	marks map[schema.Hour]holdings.Mark
	// strangers are by the partition in which they lie.
	strangers   map[schema.Hour][]stranger
	toldOfFiles bool
}

// adoptAtOnce bounds the memory that taking over a whole table needs.
const adoptAtOnce = 240

// forget has every day compared again.
func (v *inventory) forget() { v.compared, v.marks = map[schema.Hour]bool{}, nil }

// compare makes the state agree with the table on the days that a range touches, and on any whose
// record is not the one that the state last wrote. It reports whether anything differed.
func (v *inventory) compare(within schema.Range) (differed bool, err error) {
	if v.marks == nil {
		if differed, err = v.compareRecords(); err != nil {
			return false, err
		}
	}
	within = schema.Range{From: within.From.Day(), To: within.To.Day() + 23}
	for within.From <= within.To && v.compared[within.From] {
		within.From += 24
	}
	for within.From <= within.To && v.compared[within.To.Day()] {
		within.To -= 24
	}
	if within.From > within.To {
		return differed, nil
	}
	found, err := v.compareDays(within, func(day schema.Hour) bool { return !v.compared[day] }, nil)
	// A range without ends is not worth noting day by day.
	for day := within.From; err == nil && day <= within.To && within.To-within.From < 24*10000; day += 24 {
		v.compared[day] = true
	}
	return differed || found, err
}

// compareRecords finds a table or a state that is of another age than its partner.
func (v *inventory) compareRecords() (differed bool, err error) {
	listed, err := holdings.List(v.files.fs)
	if err != nil {
		return false, err
	}
	written, err := v.buffer.Holdings().Marks()
	if err != nil {
		return false, err
	}
	outdated := map[schema.Hour]bool{}
	for _, marks := range []map[schema.Hour]holdings.Mark{listed, written} {
		for day := range marks {
			if listed[day] != written[day] && !v.trusting {
				outdated[day] = true
			}
		}
	}
	if days := slices.Sorted(maps.Keys(outdated)); len(days) > 0 {
		span := schema.Range{From: days[0], To: days[len(days)-1] + 23}
		if differed, err = v.compareDays(span, func(day schema.Hour) bool { return outdated[day] }, days); err != nil {
			return false, err
		}
		maps.Copy(v.compared, outdated)
	}
	v.marks = listed
	return differed, nil
}

// compareDays compares the wanted days of a range. The records of the outdated ones are read in
// any case, and the others only where the files are not as the state has them.
func (v *inventory) compareDays(within schema.Range, wanted func(day schema.Hour) bool, outdated []schema.Hour) (differed bool, err error) {
	known, err := v.buffer.Partitions(within)
	if err != nil {
		return false, err
	}
	written, err := v.buffer.Holdings().Marks()
	if err != nil {
		return false, err
	}
	days := map[schema.Hour]*dayComparison{}
	on := func(p schema.Hour) *dayComparison {
		if days[p.Day()] == nil {
			_, onRecord := written[p.Day()]
			days[p.Day()] = newDayComparison(v, p.Day(), onRecord, slices.Contains(outdated, p.Day()))
		}
		return days[p.Day()]
	}
	for _, day := range outdated {
		on(day)
	}
	for _, p := range known {
		on(p.Hour).known[p.Hour] = p
	}
	if err := v.listFolders(within, on); err != nil {
		return false, err
	}
	var adopted []*holdings.Holding
	var moved []schema.Hour
	for _, day := range slices.Sorted(maps.Keys(days)) {
		if !wanted(day) {
			continue
		}
		if err := days[day].run(); err != nil {
			return false, err
		}
		adopted, moved = append(adopted, days[day].adopted...), append(moved, days[day].moved...)
		if differed = differed || len(adopted) > 0; len(adopted) >= adoptAtOnce {
			if err := v.buffer.Holdings().Adopt(adopted); err != nil {
				return false, err
			}
			adopted = nil
		}
	}
	if len(moved) > 0 {
		return false, errTableChanged
	}
	// Only once they are adopted may the state's holdings be written over the table's.
	if err := v.buffer.Holdings().Adopt(adopted); err != nil {
		return false, err
	}
	return differed, v.buffer.Holdings().Outdate(outdated)
}

// listFolders finds the partitions that have a folder. A day that cannot be listed stops no other.
func (v *inventory) listFolders(within schema.Range, on func(schema.Hour) *dayComparison) error {
	layout := v.files.def().Layout()
	folders, err := writer.Partitions(v.files.fs, layout, within)
	if err != nil && v.files.confined(err) {
		entries, listErr := v.files.fs.List(".")
		for _, entry := range entries {
			if day := ingest.DropAt(entry.Name + "/x"); entry.Dir && day.Dated && within.Overlaps(day.Period) {
				some, err := writer.Partitions(v.files.fs, layout, day.Period)
				folders, on(day.Period.From).unlisted = append(folders, some...), err
			}
		}
		err = listErr
	}
	for _, p := range folders {
		on(p).folders[p] = true
	}
	return err
}

// record writes the records that are behind the state's holdings.
func (v *inventory) record() error {
	days, err := v.buffer.Holdings().Unwritten()
	for i := 0; err == nil && i < len(days); i++ {
		_, err = v.compare(schema.Range{From: days[i], To: days[i]})
	}
	if err == nil && len(days) > 0 {
		days, err = v.buffer.Holdings().Unwritten()
	}
	if err != nil {
		return err
	}
	written := map[schema.Hour]holdings.Mark{}
	for _, day := range days {
		if err := v.write(day); err != nil {
			return err
		}
		entry, err := v.files.fs.Stat(holdings.Name(day))
		if err != nil {
			return err
		}
		written[day] = holdings.MarkOf(entry)
	}
	return v.buffer.Holdings().Written(written)
}

// write writes a day's record, with the plans of changes that are about to be made. So the table has
// no file that its record does not know, whenever baler stops.
func (v *inventory) write(day schema.Hour, plans ...*holdings.Holding) error {
	record, err := v.buffer.Holdings().Record(day)
	if err != nil {
		return err
	}
	for _, plan := range plans {
		record = append(record, plan.Encode()...)
	}
	if len(record) == 0 {
		record = (&holdings.Holding{Partition: day}).Encode()
	}
	return v.files.table.Put(holdings.Name(day), func(w io.Writer) error {
		_, err := w.Write(record)
		return err
	})
}
