package hive

import (
	"fmt"
	"strings"

	hms "github.com/beltran/gohive/hive_metastore"

	"github.com/baler/baler/internal/schema"
)

// A MismatchError says how the table in the metastore disagrees with the feed. It needs a person.
type MismatchError struct {
	Table       string
	Differences []string
}

func (e *MismatchError) Error() string {
	return fmt.Sprintf("the Hive table %s does not match the feed: %s", e.Table, strings.Join(e.Differences, "; "))
}

func (t *Table) mismatch(differences []string) error {
	if len(differences) == 0 {
		return nil
	}
	return &MismatchError{t.String(), differences}
}

func differences(table *hms.Table, def *schema.Table, location string) (found []string) {
	if isView(table) {
		return []string{"it is a view"}
	}
	differ := func(format string, args ...any) { found = append(found, fmt.Sprintf(format, args...)) }
	// Impala matches columns by position, so their order counts.
	for i, column := range columnsOf(table.Sd.Cols) {
		if i >= len(def.Columns) {
			differ("column %d is %s in Hive, and the feed has none", i+1, column)
		} else if column.String() != def.Columns[i].String() {
			differ("column %d is %s in Hive, and %s in the feed", i+1, column, def.Columns[i])
		}
	}
	if has, want := fmt.Sprint(columnsOf(table.PartitionKeys)), fmt.Sprint(columnsOf(partitionKeys(def))); has != want {
		differ("it is partitioned by %s, and the feed by %s", has, want)
	}
	if serDe := table.Sd.SerdeInfo.SerializationLib; serDe != parquetSerDe || table.Sd.InputFormat != parquetInput {
		differ("it is not stored as Parquet, but with %s and %s", serDe, table.Sd.InputFormat)
	}
	if len(table.Sd.BucketCols) > 0 {
		differ("it is bucketed by %s", strings.Join(table.Sd.BucketCols, ", "))
	}
	if isTrue(table, "transactional") {
		differ("it is transactional")
	}
	if !sameLocation(table.Sd.Location, location) {
		differ("its location is %s, and the feed's is %s (if they are one folder, set hive.location)", table.Sd.Location, location)
	}
	return found
}

func isView(table *hms.Table) bool { return strings.HasSuffix(table.TableType, "_VIEW") }

func isTrue(table *hms.Table, parameter string) bool {
	return strings.EqualFold(table.Parameters[parameter], "true")
}
