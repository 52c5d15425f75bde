package feedtest

import (
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/schema"
)

// A Model says, in the plainest way, what a table must hold. It knows feeds in UTC whose order_by
// sorts as text.
type Model struct {
	cfg    *config.Feed
	landed map[string]Drop
	unread map[string]Drop
	seen   map[string]bool
	// events has a key's rows, in order of home. There are several only if copies were out of the window.
	events map[string][]Row
	// Counts has the Rows and Rejects that were read.
	Counts buffer.Counts
	// Deleted has the keys of the events that another writer has deleted.
	Deleted []string
}

// NewModel returns the model of an empty table.
func NewModel(cfg *config.Feed) *Model {
	m := &Model{cfg: cfg, landed: map[string]Drop{}}
	m.Restart(nil)
	return m
}

// Land takes note of drops, for the next Read.
func (m *Model) Land(drops ...Drop) {
	for _, drop := range drops {
		m.landed[drop.Path()], m.unread[drop.Path()] = drop, drop
	}
}

// Remove takes note that a drop was deleted.
func (m *Model) Remove(drop Drop) {
	delete(m.landed, drop.Path())
	delete(m.unread, drop.Path())
}

// Restart is the loss of the state: all that is left is a table's rows, and the drops.
func (m *Model) Restart(table []Row) {
	m.unread, m.seen, m.events, m.Counts = maps.Clone(m.landed), map[string]bool{}, map[string][]Row{}, buffer.Counts{}
	for _, row := range table {
		m.add(row)
	}
}

// Read reads the drops that have landed, in order of folder and name.
func (m *Model) Read() {
	for _, name := range slices.Sorted(maps.Keys(m.unread)) {
		drop := m.unread[name]
		if content := drop.CSV(); !m.seen[content] {
			m.seen[content] = true
			for _, row := range drop.Rows {
				m.readRow(row, drop.Hour)
			}
		}
	}
	clear(m.unread)
}

func (m *Model) readRow(row Row, hour schema.Hour) {
	m.Counts.Rows++
	if slices.ContainsFunc(m.cfg.Dedup.Key, func(column string) bool { return row[column] == "" }) {
		m.Counts.Rejects++
		return
	}
	if column := m.cfg.PartitionFrom; column != "path" {
		at, _ := time.Parse(TimeLayout, row[column])
		hour = schema.HourOf(at)
	}
	row = row.With("dt", hour.Date()).With("hour", hour.Clock())
	events := m.events[m.Key(row)]
	at := slices.IndexFunc(events, func(event Row) bool { return m.Near(event, row) })
	if at < 0 {
		m.add(row)
		return
	}
	if event, by := events[at], m.cfg.Dedup.OrderBy; m.cfg.Dedup.Keep == "latest" && row[by] >= event[by] {
		events[at] = row.With("dt", event["dt"]).With("hour", event["hour"])
	}
}

func (m *Model) add(row Row) {
	events := append(m.events[m.Key(row)], row)
	slices.SortFunc(events, func(a, b Row) int { return m.home(a) - m.home(b) })
	m.events[m.Key(row)] = events
}

// Key returns the text of a row's key.
func (m *Model) Key(row Row) string {
	var parts []string
	for _, column := range m.cfg.Dedup.Key {
		parts = append(parts, row[column])
	}
	return strings.Join(parts, "|")
}

// Near reports whether the partitions of two rows are within the window.
func (m *Model) Near(a, b Row) bool {
	reach := int(math.Ceil(m.cfg.Dedup.Window.Hours() / m.period().Hours()))
	return max(m.home(a)-m.home(b), m.home(b)-m.home(a)) <= reach
}

// home numbers a row's partition.
func (m *Model) home(row Row) int {
	at, _ := time.Parse("2006-01-02 15", row["dt"]+" "+row["hour"])
	return int(at.Unix() / int64(m.period().Seconds()))
}

func (m *Model) period() time.Duration {
	if len(m.cfg.PartitionBy) == 1 {
		return 24 * time.Hour
	}
	return time.Hour
}

// Rows reads what has landed, and returns the table, in no order.
func (m *Model) Rows() []Row {
	m.Read()
	return slices.DeleteFunc(slices.Concat(slices.Collect(maps.Values(m.events))...), func(row Row) bool { return slices.Contains(m.Deleted, m.Key(row)) })
}
