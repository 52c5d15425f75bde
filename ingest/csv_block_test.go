package ingest

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/schema"
)

const blockColumns = "id string, note string, n bigint, small int, at timestamp, d decimal(18,2), ok boolean"

// blockSettings each change something that the fast path has to know of.
var blockSettings = []func(*reading){
	func(*reading) {},
	func(r *reading) { r.in.Dialect = "postgres" },
	func(r *reading) { r.in.Dialect = "spark" },
	func(r *reading) { r.in.Escape = `\` },
	func(r *reading) { r.in.Quote = "" },
	func(r *reading) { r.in.Nulls = []string{"a", "7", "2026-03-01 07:00:00"} },
	func(r *reading) { r.in.Round = true },
	func(r *reading) { r.in.Comment = "#" },
	func(r *reading) { r.table.OrderBy = "at" },
	func(r *reading) { r.table.PartitionFrom = "at" },
	func(r *reading) { r.table.Timezone = "Europe/Berlin" },
	func(r *reading) { r.table.Micros = true },
	func(r *reading) { r.table.Key = []string{"n"} },
	func(r *reading) { r.from = Mark{Line: 9, Rows: 1} },
	func(r *reading) {
		r.table.Daily, r.table.Columns = true, append(r.table.Columns, schema.Column{Name: schema.HourColumn})
	},
	func(r *reading) {
		r.drop.Path, r.table.Columns = "shop=7/a.csv", append(r.table.Columns, schema.Column{Name: "shop"})
	},
	func(r *reading) {
		r.table.Key, r.table.Columns = []string{schema.RowColumn}, append(r.table.Columns, schema.Column{Name: schema.RowColumn})
	},
	func(r *reading) {
		for i := 0; i < len(r.table.Columns) && r.table.PartitionFrom == ""; i++ {
			r.table.Columns[i].Type = schema.Type{}
		}
	},
}

// blockFields has, for each column, some usual values and then some odd ones.
var blockFields = [][2][]string{
	{{"e1", "e22", `"e3"`, strings.Repeat("k", 60)}, {"", " ", "1.23457E+15", "Total", "id", "\uFEFFe", "#e", `\N`}},
	{{"a", "", `"x,y"`, `"{""a"":""b""}"`, "crème", `""`, `""""`}, {`a"b`, `"a"b`, `"a" `, `"a"é`, "\"a\nb\"", `"a`, "\xff", "a\rb", "\"a\r\"", `a\`, `\N`, `"a\"b"`, " a", "a,b"}},
	{{"7", "123456789012", ""}, {"-7", " 7", "1e3", "99999999999999999999", `"7"`, "n", "7.0", "1.500"}},
	{{"0", "999999999"}, {"2147483648", "x", "null"}},
	{
		{"2026-03-01 07:00:00", "2026-03-01T23:59:59.123456789Z", "2026-03-02 00:00:00.5", ""},
		{"2026-02-30 00:00:00", "2026-03-01 24:00:00", "2026-03-01 07:00:60", "0000-01-01 00:00:00", "2026-03-01 07:00:00+02:00", "2026-03-01 07:00:00.", "2026-03-01", "1772348400", "2026-03-01 07:0x:00"},
	},
	{{"1", "", "3"}, {"2.5", "1.500", `"2,50"`, "1.005", "much"}},
	{{"true", "0", ""}, {"maybe", `\`, "ok"}},
}

// A drop is mostly usual lines, so that odd ones fall at any place within a block and within a mask.
func randomBlocks(random *rand.Rand) string {
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	var text strings.Builder
	header, ending, oddness := "id,note,n,small,at,d,ok"+pick("", "", "", ","), pick("\n", "\n", "\r\n"), 20<<random.IntN(6)
	text.WriteString(pick(header+ending, header+ending, ""))
	for range random.IntN(200) {
		var fields []string
		for _, values := range blockFields {
			fields = append(fields, pick(values[one(random.IntN(oddness) == 0)]...))
		}
		line := strings.Join(fields, ",") + header[strings.LastIndex(header, "ok")+2:]
		if random.IntN(oddness) == 0 {
			line = pick("", header, ",,,,,,", line+"x", line+",x", line+"\r", fields[0], "Total,,,,,1,", "note,id,n,small,at,d,ok")
		}
		text.WriteString(line + ending)
	}
	return text.String()[:text.Len()-min(text.Len(), random.IntN(3))]
}

// requireSameWithoutBlocks returns how many rows the fast path has taken.
func requireSameWithoutBlocks(t *testing.T, content string, settings uint32) (inBlocks int) {
	var outcomes [2]string
	for fast := range outcomes {
		r := newReading(t, blockColumns)
		for i, change := range blockSettings {
			if settings&(1<<i) != 0 {
				change(r)
			}
		}
		require.NoError(t, r.table.Resolve())
		reader := NewReader(&r.table, r.in)
		csv := reader.decoders[formatCSV].(*csvDecoder)
		takeBlocks := csv.takeBlocks
		csv.takeBlocks = func() (err error) {
			if before := csv.given; fast == 1 {
				err = takeBlocks()
				inBlocks += csv.given - before
			}
			return err
		}
		result, err := reader.Read(r.drop, strings.NewReader(content), r.from, r)
		if outcomes[fast] = fmt.Sprint(err); err == nil {
			outcomes[fast] = fmt.Sprintf("%s\n%v\n%q\n%d %+v", strings.Join(r.rows, "\n"), r.partitions, fmt.Sprint(r.rejects), r.again, result)
		}
	}
	require.Equal(t, outcomes[0], outcomes[1], "with the settings %b, of:\n%s", settings, content)
	return inBlocks
}

func TestBlocksGiveWhatRecordsGive(t *testing.T) {
	rounds, _ := strconv.Atoi(cmp.Or(os.Getenv("BALER_BLOCKS"), "1000"))
	lines, inBlocks := 0, 0
	for seed := range uint64(rounds) {
		random := rand.New(rand.NewPCG(seed, 0))
		content, settings := randomBlocks(random), uint32(1)<<random.IntN(len(blockSettings))|1<<random.IntN(2*len(blockSettings))
		lines, inBlocks = lines+strings.Count(content, "\n"), inBlocks+requireSameWithoutBlocks(t, content, settings)
	}
	assert.Greater(t, inBlocks, lines/5, "the fast path is really tried")
}

func TestBlocksFillManyBatches(t *testing.T) {
	content := "id,note,n,small,at,d,ok\n" + numbered("e%d,,,,,,\n", 1, 70000) + strings.Repeat(",,,,,,\n", 6000) + numbered("%0300d,,,,,,\n", 1, 20000)
	assert.Greater(t, requireSameWithoutBlocks(t, content, 0), 85000)
}

// The notes differ only in their length or in one byte, within a head or after it.
func TestRepeatsThatAreNearlyAlikeAreToldApart(t *testing.T) {
	for _, rowsForEach := range []int{200, 9, 1} {
		random, text := rand.New(rand.NewPCG(1, 1)), []byte("id,note,n,small,at,d,ok\n")
		for row := range 10000 {
			which := random.IntN(10 + row/rowsForEach)
			note := []byte(strings.Repeat("a", 1+which%(2*headBytes+1)))
			note[which/7%len(note)] = "\x00bcdefghijklmnopq"[which%17]
			text = fmt.Appendf(text, "e%d,%s,,,2026-03-01 07:00:00.%d,,\n", row, note, which)
		}
		assert.Greater(t, requireSameWithoutBlocks(t, string(text), 0), 9900)
	}
}

// A packedSink notes whether the notes of the last batch were packed.
type packedSink struct {
	Sink
	packed bool
}

func (s *packedSink) Rows(rows Rows) error {
	s.packed = rows.Vectors[1].Packed()
	return nil
}

// A new note in every eight rows is never too varied, but gives a batch more than there are slots.
func TestAColumnIsPackedAsItIsReadOnlyIfItHasFewFields(t *testing.T) {
	for rowsForEach, want := range map[int]bool{100: true, 8: false, 1: false} {
		r, text, sink := newReading(t, "id string, note string"), []byte("id,note\n"), &packedSink{packed: !want}
		for row := range batchRows {
			text = fmt.Appendf(text, "e%d,%d\n", row, min(row, 100)+row/rowsForEach)
		}
		require.NoError(t, r.table.Resolve())
		_, err := NewReader(&r.table, r.in).Read(r.drop, bytes.NewReader(text), Mark{}, sink)
		require.NoError(t, err)
		assert.Equal(t, want, sink.packed, "a new note in every %d rows", rowsForEach)
	}
}

func FuzzBlocks(f *testing.F) {
	f.Add(randomBlocks(rand.New(rand.NewPCG(3, 0)))[:700], uint32(0))
	f.Fuzz(func(t *testing.T, content string, settings uint32) {
		requireSameWithoutBlocks(t, content, 1<<(settings&31)|1<<(settings>>5&31))
	})
}
