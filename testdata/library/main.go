// This program loads a landing area into a table, with each event once. It may be run again at any time.
package main

import (
	"context"
	"log"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/ingest"
	"github.com/baler/baler/writer"
)

func main() {
	if err := load(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func load(ctx context.Context) error {
	decoder, err := ingest.NewDecoder(ingest.Options{
		Columns: []string{"event_id string", "ingestion_ts timestamp", "revenue decimal(18,2)"},
		Key:     []string{"event_id"},
		OrderBy: "ingestion_ts",
	})
	if err != nil {
		return err
	}
	table, err := writer.OpenFolder("table", decoder.Schema(), writer.FolderOptions{})
	if err != nil {
		return err
	}
	defer table.Close()
	dedup, err := buffer.OpenDedup("state", table)
	if err != nil {
		return err
	}
	defer dedup.Close()

	for drop, err := range decoder.Folder("landing") {
		if err != nil {
			return err
		}
		if err := dedup.Add(drop); err != nil {
			return err
		}
	}
	return dedup.Flush(ctx)
}
