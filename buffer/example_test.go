package buffer_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/parquet-go/parquet-go"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/ingest"
	"github.com/baler/baler/writer"
)

// Dedup two drops. The retry of order 1 wins, and the event stays in the hour of its first copy.
func Example() {
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(dir)

	decoder, err := ingest.NewDecoder(ingest.Options{
		Columns: []string{"id bigint", "version int", "status string"}, Key: []string{"id"}, OrderBy: "version",
	})
	check(err)
	table, err := writer.OpenFolder(dir+"/table", decoder.Schema(), writer.FolderOptions{})
	check(err)
	defer table.Close()
	dedup, err := buffer.OpenDedup(dir+"/state", table)
	check(err)
	defer dedup.Close()

	check(dedup.Add(decoder.Bytes("dt=2026-03-01/hour=07/a.csv", []byte("id,version,status\n1,1,placed\n2,1,placed\n"))))
	check(dedup.Add(decoder.Bytes("dt=2026-03-01/hour=08/b.csv", []byte("id,version,status\n1,2,paid\n"))))
	check(dedup.Flush(context.Background()))

	counts, err := dedup.Counts()
	check(err)
	fmt.Printf("%d rows: %d published, %d duplicate\n", counts.Rows, counts.Published, counts.Duplicates)

	type order struct {
		ID     int64  `parquet:"id"`
		Status string `parquet:"status"`
	}
	files, err := filepath.Glob(dir + "/table/dt=2026-03-01/hour=07/*.parquet")
	check(err)
	orders, err := parquet.ReadFile[order](files[0])
	check(err)
	fmt.Println(orders)
	// Output:
	// 3 rows: 2 published, 1 duplicate
	// [{1 paid} {2 placed}]
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
