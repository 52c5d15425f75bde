package writer_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/ingest"
	"github.com/baler/baler/writer"
)

// Write thirty small drops as files of 100 kB. Rows reach a table only through a buffer.Dedup, which
// is what keeps a second run from writing them again.
func Example() {
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(dir)

	decoder, err := ingest.NewDecoder(ingest.Options{Columns: []string{"id bigint", "digest string"}, Key: []string{"id"}})
	check(err)
	table, err := writer.OpenFolder(dir+"/table", decoder.Schema(), writer.FolderOptions{Size: 100_000, Compression: "none"})
	check(err)
	defer table.Close()
	dedup, err := buffer.OpenDedup(dir+"/state", table)
	check(err)
	defer dedup.Close()

	for drop := range 30 {
		text := []byte("id,digest\n")
		for row := range 130 {
			text = fmt.Appendf(text, "%d,%x\n", 1000*drop+row, sha256.Sum256(text))
		}
		check(dedup.Add(decoder.Bytes(fmt.Sprintf("dt=2026-03-01/hour=07/%d.csv", drop), text)))
	}
	check(dedup.Flush(context.Background()))

	files, err := filepath.Glob(dir + "/table/dt=2026-03-01/hour=07/*.parquet")
	check(err)
	for _, name := range files {
		file, err := os.Stat(name)
		check(err)
		fmt.Printf("%.1f MB\n", float64(file.Size())/1e6)
	}
	// Output:
	// 0.1 MB
	// 0.1 MB
	// 0.1 MB
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
