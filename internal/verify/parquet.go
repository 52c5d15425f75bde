package verify

import (
	"github.com/baler/baler/internal/parquet"
	"github.com/baler/baler/internal/schema"
)

// A batch of a file has at most scanRows rows, and about scanBytes.
const (
	scanRows  = 8192
	scanBytes = 4 << 20
)

// scanFile reads a file as a query would, and visits each batch with the number of its first row. A
// column that is not wanted is NULL. It starts at a row or, if some are deleted, before that.
func scanFile(source parquet.Source, def *schema.Table, wanted func(column string) bool, start int, visit func(b *schema.Batch, first int) error) error {
	scan, err := parquet.OpenScan(source, def)
	if err != nil {
		return err
	}
	defer scan.Close()
	var columns []int
	for i, c := range def.Columns {
		if wanted(c.Name) {
			columns = append(columns, i)
		}
	}
	b := schema.NewBatch(def.Columns)
	if len(source.Deleted) > 0 {
		start = 0
	}
	for from, first, rows := start, start, 64; from < scan.StoredRows(); first += b.Rows {
		to := min(from+rows, scan.StoredRows())
		b.Truncate(0)
		if err := scan.ReadRows(b, from, to, columns); err != nil {
			return err
		}
		if err := visit(b, first); err != nil {
			return err
		}
		from, rows = to, min(scanRows, 1+b.Rows*scanBytes/max(1, b.Size()))
	}
	return nil
}
