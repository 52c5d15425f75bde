package ingest

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/schema"
)

// values checks what fields become in the column v: a value, or the cause of a reject.
func (r *reading) values(want map[string]string) {
	r.t.Helper()
	for field, outcome := range want {
		var got string
		if r.read("id,v\nk,\"" + field + "\"\n"); len(r.rows) > 0 {
			got = strings.TrimPrefix(r.rows[0], "k|")
		} else {
			got = strings.TrimPrefix(r.rejects[0].Cause, "v: ")
		}
		assert.Equal(r.t, outcome, got, "%q as %s", field, r.table.Columns[1].Type)
	}
}

func columnOf(t *testing.T, kind string) *reading { return newReading(t, "id string, v "+kind) }

func TestValues(t *testing.T) {
	nines := strings.Repeat("9", 38)
	for kind, want := range map[string]map[string]string{
		"string":  {"NA": "NA", "null": "null", " a ": " a ", "": "∅", `\N`: "∅"},
		"tinyint": {"127": "127", "-128": "-128", "128": "out of range", "-129": "out of range"},
		"int":     {`\N`: "∅", "NULL": "∅", "": "∅", " ": "∅", "+007": "7", "5.0": "5", "1e3": "1000", "5.5": "not a whole number", "-": "not a number", "0x10": "not a number"},
		"bigint": {
			"9223372036854775807": "9223372036854775807", "-9223372036854775808": "-9223372036854775808", "9223372036854775808": "out of range",
			"18446744073709551617": "out of range", "1,234,567": "1234567", "1,234": "unclear decimal mark", "1.23457E+15": "1234570000000000",
		},
		"float":   {"0.1": "0.1", "1e39": "out of range"},
		"double":  {"-1.5e-7": "-1.5e-07", "NaN": "NaN", "-Infinity": "-Inf", "0x1p2": "not a number", "1,5": "unclear decimal mark"},
		"boolean": {"TRUE": "true", "f": "false", "Yes": "true", "N": "false", "1": "true", "off": "false", "2": "not a boolean"},
		"decimal(18,2)": {
			"0.10": "0.10", "9999999999999999.99": "9999999999999999.99", "1.005": "too many decimal places", "-.5": "-0.50", "1.2300": "1.23",
			"10000000000000000": "out of range", "1e-2": "0.01", "1e2000": "out of range", "-0": "0.00", ".": "not a number", "$5": "not a number",
			"1,234.50": "1234.50", "−1 234.5": "-1234.50", "12,34,567.00": "1234567.00", "1.234,50": "unclear decimal mark",
		},
		"decimal(38,0)": {nines: nines, "-" + nines: "-" + nines, nines + "9": "out of range", "1" + strings.Repeat("0", 38): "out of range"},
		"date": {
			"2026-03-01": "2026-03-01", "1969-12-31": "1969-12-31", "2026/3/1": "2026-03-01", "20260301": "2026-03-01", "1 March 2026": "2026-03-01",
			"2026-03-01 00:00:00": "2026-03-01", "2026-03-01T00:00:00+02:00": "2026-03-01", "2026-03-01 07:00:00": "not a date",
			"2026-02-29": "not a date", "03/04/2026": "not a date",
		},
		"timestamp": {
			"2026-03-01T07:05:00.123456789Z": "2026-03-01 07:05:00.123456789", "2026-03-01 07:05:00,5": "2026-03-01 07:05:00.5",
			"1772348700.25": "2026-03-01 07:05:00.25", "2026-03-01": "2026-03-01 00:00:00", "1969-12-31 23:59:59.5": "1969-12-31 23:59:59.5",
			"0001-01-01 00:00:00": "0001-01-01 00:00:00", "0000-12-31 00:00:00": "year out of range", "9999-12-31T23:00:00-02:00": "year out of range",
			"03/04/2026 10:00": "not a timestamp", "25/04/2026": "not a timestamp", "2026-03-01 07:05:00 CST": "not a timestamp",
			"2026-03-01 24:00:00": "not a timestamp", "202603010705": "not a timestamp", "46082.5": "not a timestamp",
		},
	} {
		columnOf(t, kind).values(want)
	}
}

func TestTimestampSpellings(t *testing.T) {
	for _, field := range []string{
		"2026-03-01 07:05:00", "2026-03-01t07:05:00z", "2026-03-01T09:05:00+02:00", "2026-03-01 01:35:00-0530", "2026-03-01 09:05:00+02",
		"2026-03-01 07:05", "2026/03/01 7:05:00", "2026-03-01 07:05:00 UTC", "2026-03-01 08:05:00 +0100 CET", "2026-03-01 7:05 am",
		"2026-03-01T08:05+01:00[Europe/Berlin]", "20260301T070500Z", "20260301070500", "Sun, 01 Mar 2026 07:05:00 GMT",
		"01/Mar/2026:08:05:00 +0100", "March 1, 2026, 7:05\u202fAM", "1772348700", "1772348700000", "1772348700000000", "1772348700000000000",
	} {
		columnOf(t, "timestamp").values(map[string]string{field: "2026-03-01 07:05:00"})
	}
}

func TestZoneIsTheTablesNeverTheHosts(t *testing.T) {
	newYork, err := time.LoadLocation("America/New_York")
	require.NoError(t, err)
	defer func(host *time.Location) { time.Local = host }(time.Local)
	time.Local = newYork

	r := columnOf(t, "timestamp")
	r.values(map[string]string{"2024-03-10 02:30:00": "2024-03-10 02:30:00", "2024/03/10 02:30": "2024-03-10 02:30:00"})
	r.values(map[string]string{"2026030107": "not a timestamp", "2026130107": "2034-03-16 13:55:07"})
	r.table.Timezone = "America/New_York"
	r.values(map[string]string{
		"2026-03-08 02:30:00": "2026-03-08 07:30:00", "2026/3/8 3:30": "2026-03-08 07:30:00",
		"2026-11-01 01:30:00": "2026-11-01 05:30:00", "2026-11-01 02:00:00": "2026-11-01 07:00:00", "2026/11/1 1:30 -05:00": "2026-11-01 06:30:00",
	})
	r.table.Timezone, r.table.Micros = "Europe/Berlin", true
	r.values(map[string]string{
		"2026-03-29 02:30:00": "2026-03-29 01:30:00", "2026-10-25 02:30:00": "2026-10-25 00:30:00",
		"2026-07-01 09:00:00.0000019": "2026-07-01 07:00:00.000001", "2026/1/1 9:00": "2026-01-01 08:00:00",
		"2026-07-01T09:00:00Z": "2026-07-01 09:00:00", "1772348700": "2026-03-01 07:05:00",
	})
}

func TestValueSettings(t *testing.T) {
	r := columnOf(t, "decimal(6,2)")
	r.in.Round = true
	r.values(map[string]string{"1.005": "1.01", "-1.005": "-1.01", "1.0049": "1.00", "5e-9": "0.00", "9999.995": "out of range"})
	assert.Equal(t, 1, r.read("a,19.990000000000002\nb,1.500\n,1.001\n").Rounded)
	r.in.DecimalMark = "."
	r.values(map[string]string{"1,234": "1234.00", "1,5": "unclear decimal mark"})
	r.in.DecimalMark = ","
	r.values(map[string]string{"1,5": "1.50", "-1.234,5": "-1234.50", "1.234": "1234.00", "12": "12.00", "12.5": "unclear decimal mark"})
	r.in.Nulls = []string{"NA", "-999"}
	r.values(map[string]string{"NA": "∅", "-999": "∅", "": "∅"})
}

func TestFormats(t *testing.T) {
	for format, want := range map[string]map[string]string{
		"dd/MM/yyyy HH:mm":             {"03/04/2026 07:05": "2026-04-03 07:05:00", "3/4/2026 7:05": "2026-04-03 07:05:00", "04/13/2026 07:05": "not a timestamp"},
		"M/d/yy h:mm a":                {"3/4/26 7:05 PM": "2026-03-04 19:05:00", "3/4/26 7:05 pm": "2026-03-04 19:05:00", "2026-03-04": "2026-03-04 00:00:00"},
		"ddMMyyyy 'at' HHmmss.SSS XXX": {"03042026 at 070500.250 +02:00": "2026-04-03 05:05:00.25"},
		"epoch_millis":                 {"0": "1970-01-01 00:00:00", "-1": "1969-12-31 23:59:59.999", "1e18": "year out of range"},
	} {
		var f config.TimeFormat
		require.NoError(t, f.UnmarshalText([]byte(format)))
		r := columnOf(t, "timestamp")
		r.in.Formats = map[string]config.TimeFormat{"V": f}
		r.values(want)
	}
}

func TestISOPathAgreesWithThePlainOne(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	berlin, err := time.LoadLocation("Europe/Berlin")
	require.NoError(t, err)
	for range 5000 {
		text := fmt.Sprintf("%04d-%02d-%02d %02d:%02d:%02d%s%s", 1+random.IntN(9999), random.IntN(14), random.IntN(33),
			random.IntN(25), random.IntN(61), random.IntN(61),
			[]string{"", ".5", ".123", ".1234567891"}[random.IntN(4)], []string{"", "", "Z", "+05:30", "-11:00"}[random.IntN(5)])
		zone := []*time.Location{time.UTC, berlin}[random.IntN(2)]
		want, valid := parseSpelled(text, zone)
		got, ok := parseISO([]byte(text), zone)
		require.Equal(t, valid, ok, text)
		require.True(t, !ok || want.Equal(got), text)
	}
}

func TestSharedTimesAndPlainDigitsAgreeWithThePlainPath(t *testing.T) {
	newReading(t, "id string, at timestamp").read("a,2026-03-01\nb,2026-03-01\nc,x\nd,x\ne,2026-03-01\nf,2026-03-02\n").gives(
		[]string{"a|2026-03-01 00:00:00", "b|2026-03-01 00:00:00", "e|2026-03-01 00:00:00", "f|2026-03-02 00:00:00"},
		"3 at: not a timestamp", "4 at: not a timestamp")
	for _, kind := range []schema.Kind{schema.Int, schema.BigInt} {
		column := func() *column {
			return newColumn(schema.Column{Type: schema.Type{Kind: kind}}, &schema.Table{}, config.Input{})
		}
		for text := []byte("9"); len(text) < 22; text = append(text, '9') {
			want, wantFlaw := column().parseNumber(text, nil)
			got, gotFlaw := column().parse(text, nil)
			assert.Equal(t, want, got)
			assert.Equal(t, wantFlaw, gotFlaw)
		}
	}
}

func TestDecimalsAgreeWithBigArithmetic(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	digits := func() string {
		return fmt.Sprintf("%020d%020d", random.Uint64(), random.Uint64())[39-random.IntN(22):]
	}
	for range 5000 {
		kind := schema.Type{Kind: schema.Decimal, Precision: 1 + random.IntN(38)}
		kind.Scale = random.IntN(kind.Precision + 1)
		text := []string{"", "-"}[random.IntN(2)] + digits() + []string{"", "." + digits(), fmt.Sprintf(".%se%d", digits(), random.IntN(20)-10)}[random.IntN(3)]
		exact, _ := new(big.Rat).SetString(text)
		want, _ := new(big.Int).SetString(strings.Replace(exact.FloatString(kind.Scale), ".", "", 1), 10)

		c := newColumn(schema.Column{Type: kind}, &schema.Table{}, config.Input{Round: true})
		value, why := c.parse([]byte(text), new(int))
		if len(new(big.Int).Abs(want).String()) > kind.Precision {
			require.Equal(t, outOfRange, why, "%s as %s", text, kind)
		} else {
			require.Nil(t, why, "%s as %s", text, kind)
			require.Equal(t, want.String(), schema.Unscaled(value).String(), "%s as %s", text, kind)
		}
	}
}
