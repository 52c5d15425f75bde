package schema

import (
	"maps"
	"slices"
)

// DayColumn is the column that holds a partition's day.
const DayColumn = "dt"

// Iceberg is the part of a definition that only an Iceberg table has. Definitions share it, so it is never changed in place.
type Iceberg struct {
	// Name is the table's name in its catalog, or empty if it is in none.
	Name string `json:"name,omitempty"`
	// IDs are the field ids of the columns that the table has, and LastID is the highest that it has ever given out.
	IDs    map[string]int `json:"field_ids,omitempty"`
	LastID int            `json:"last_field_id,omitempty"`
	// Others are the columns that another engine has added, and the feed does not name. A drop fills one
	// only if its header names it, and a retry that has no value for it leaves the event's alone.
	Others []string `json:"other_columns,omitempty"`
}

// PartitionColumns returns dt and, unless the table is daily, hour.
func (t *Table) PartitionColumns() Columns {
	if t.Daily {
		return Columns{{Name: DayColumn}}
	}
	return Columns{{Name: DayColumn}, {Name: HourColumn}}
}

// PartitionValues returns a partition's value for each of the PartitionColumns.
func (t *Table) PartitionValues(p Hour) []string {
	return []string{p.Date(), p.Clock()}[:len(t.PartitionColumns())]
}

// FileColumns are those that a file stores. In an Iceberg table the partition's come first, so that
// new columns are still added at the end.
func (t *Table) FileColumns() Columns {
	if t.Iceberg == nil {
		return t.Columns
	}
	return append(t.PartitionColumns(), t.Columns...)
}

// FieldIDs returns the id of each of the FileColumns, or nil if the table is not Iceberg. A column
// that the table still lacks has the id that it is to get.
func (t *Table) FieldIDs() map[string]int {
	if t.Iceberg == nil {
		return nil
	}
	ids, last := map[string]int{}, t.Iceberg.LastID
	maps.Copy(ids, t.Iceberg.IDs)
	for _, c := range slices.Concat(t.Columns, t.PartitionColumns()) {
		if ids[c.Name] == 0 {
			last++
			ids[c.Name] = last
		}
	}
	return ids
}

// OfOthers reports whether a column is one of Iceberg.Others.
func (t *Table) OfOthers(column string) bool {
	return t.Iceberg != nil && slices.Contains(t.Iceberg.Others, column)
}
