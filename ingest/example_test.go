package ingest_test

import (
	"fmt"
	"log"
	"math/big"
	"time"

	"github.com/baler/baler/ingest"
)

// Read a drop into typed rows. Decoder.Folder yields the drops of a whole landing area.
func Example() {
	decoder, err := ingest.NewDecoder(ingest.Options{
		Columns:  []string{"id bigint", "at timestamp", "revenue decimal(18,2)"},
		Key:      []string{"id"},
		Settings: map[string]string{"timezone": "Europe/Berlin"},
		OnReject: func(drop string, row ingest.Reject) error {
			fmt.Printf("%s:%d is a reject: %s\n", drop, row.Line, row.Raw)
			return nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	drop := decoder.Bytes("dt=2026-03-01/hour=07/a.csv", []byte(`id,at,revenue
1,2026-03-01 07:15:00,19.9
2,yesterday,5
3,2026-03-01T06:45:00Z,0.25
`))
	for row, err := range drop.Rows() {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(row["id"].(int64), row["at"].(time.Time), row["revenue"].(*big.Rat).FloatString(2))
	}
	// Output:
	// dt=2026-03-01/hour=07/a.csv:3 is a reject: 2,yesterday,5
	// 1 2026-03-01 06:15:00 +0000 UTC 19.90
	// 3 2026-03-01 06:45:00 +0000 UTC 0.25
}
