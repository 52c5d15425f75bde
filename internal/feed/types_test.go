package feed_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/baler/baler/internal/testing/feedtest"
)

// typeSamples are each type's extremes and oddities, as feedtest spells them.
var typeSamples = [][]string{
	{"string", "", "plain", "naïve 日本語 🌾", "NA", " padded ", strings.Repeat("long ", 200)},
	{"tinyint", "-128", "127", "0"},
	{"smallint", "-32768", "32767"},
	{"int", "-2147483648", "2147483647"},
	{"bigint", "-9223372036854775808", "9223372036854775807", "9007199254740993"},
	{"float", "0.1", "-3.4028235e+38", "1e-45", "NaN"},
	{"double", "0.1", "1.7976931348623157e+308", "5e-324", "-0", "NaN"},
	{"boolean", "true", "false", "false"},
	{"date", "0001-01-01", "1582-10-10", "1969-12-31", "2024-02-29", "9999-12-31"},
	{"timestamp", "0001-01-01 00:00:00", "1969-12-31 23:59:59.999999", "2024-03-10 02:30:00", "9999-12-31 23:59:59.000001"},
	{"decimal(1,0)", "-9", "9", "0"},
	{"decimal(9,9)", "-0.999999999", "0.000000001"},
	{"decimal(18,2)", "0.10", "9999999999999999.99", "-9999999999999999.99", "-0.01"},
	{"decimal(38,10)", "9999999999999999999999999999.9999999999", "-9999999999999999999999999999.9999999999", "0.0000000000"},
}

// Every type goes through a first file, a top-up and a correction, which each decode and encode it.
func TestEveryTypeComesBackAsItWasSent(t *testing.T) {
	columns, header := []string{"event_id string"}, "event_id"
	for i, samples := range typeSamples {
		columns, header = append(columns, fmt.Sprintf(`"c%d %s"`, i, samples[0])), fmt.Sprint(header, ",c", i)
	}
	for _, parquet := range []string{"compression: snappy", "compression: zstd, timestamps: micros", "compression: gzip, dictionary: false", "compression: none"} {
		t.Run(parquet, func(t *testing.T) {
			r := feedtest.NewRig(t, "columns: ["+strings.Join(columns, ", ")+"], parquet: {"+parquet+"}", `input: {nulls: ['\N']}`)
			want := make([]feedtest.Row, 310)
			for turn, ids := range [][2]int{{0, 300}, {300, 310}, {290, 305}} {
				text := header
				for id := ids[0]; id < ids[1]; id++ {
					want[id] = feedtest.Row{"event_id": fmt.Sprint("e", id), "dt": "2024-03-01", "hour": "22"}
					text += "\n" + want[id]["event_id"]
					for i, samples := range typeSamples {
						field := `\N`
						if at := (id + turn) % len(samples); at > 0 {
							field, want[id][fmt.Sprint("c", i)] = `"`+samples[at]+`"`, samples[at]
						}
						text += "," + field
					}
				}
				r.Write(fmt.Sprint(firstHour, turn, ".csv"), text)
				r.Replay()
			}
			feedtest.RequireSameRows(t, want, r.Rows())
		})
	}
}

func TestAKeyOfAnyTypeIsFoundAgainInTheFiles(t *testing.T) {
	for _, samples := range typeSamples {
		t.Run(samples[0], func(t *testing.T) {
			r := feedtest.NewRig(t, fmt.Sprintf(`columns: ["event_id %s", amount int]`, samples[0]))
			for amount := range 2 {
				r.Write(fmt.Sprint(firstHour, amount, ".csv"), fmt.Sprintf("event_id,amount\n%s,%d\n", samples[2], amount))
				r.Replay()
				r.LoseState()
			}
			feedtest.RequireSameRows(t, []feedtest.Row{{"event_id": samples[2], "amount": "1", "dt": "2024-03-01", "hour": "22"}}, r.Rows())
		})
	}
}
