package config

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func loadInput(t *testing.T, keys string) (Input, error) {
	file := filepath.Join(t.TempDir(), "baler.yaml")
	text := "feeds:\n  f:\n    landing: in\n    table: out\n    columns: [event_id string, at timestamp]\n    input: {" + keys + "}\n"
	require.NoError(t, os.WriteFile(file, []byte(text), 0o644))
	c, err := Load(file, Overrides{})
	if err != nil {
		return Input{}, err
	}
	return c.Feeds["f"].Input, nil
}

func TestInputKeys(t *testing.T) {
	in, err := loadInput(t, `quote: "", escape: \, header: false, nulls: [NULL, ""], formats: {At: epoch_millis}`)
	require.NoError(t, err)
	assert.Equal(t, []any{Char(""), Char(`\`), "false", []string{"NULL", ""}, time.Millisecond},
		[]any{in.Quote, in.Escape, in.Header, in.Nulls, in.Formats["At"].Unit})

	in, err = loadInput(t, `nulls: []`)
	require.NoError(t, err)
	assert.NotNil(t, in.Nulls, "no markers is not the dialect's markers")

	for text, want := range map[string]Char{`tab`: "\t", `"\t"`: "\t", `'\t'`: "\t", `\001`: "\x01", `";"`: ";"} {
		in, err := loadInput(t, "delimiter: "+text)
		require.NoError(t, err)
		assert.Equal(t, want, in.Delimiter)
	}
}

func TestWrongInputKeys(t *testing.T) {
	for keys, blamed := range map[string]string{
		`dialect: excel`:                  "input.dialect",
		`delimiter: "||"`:                 "input.delimiter",
		`delimiter: '"'`:                  "input.quote",
		`escape: ","`:                     "input.escape",
		`header: maybe`:                   "input.header",
		`encoding: klingon`:               "input.encoding",
		`decimal_mark: ";"`:               "input.decimal_mark",
		`on_new_column: drop`:             "input.on_new_column",
		`formats: {event_id: dd/MM/yyyy}`: "input.formats.event_id",
		`formats: {at: dd/mm/yyyy}`:       "input.formats.at",
		`formats: {at: DD/MM/YYYY}`:       "input.formats.at",
		`formats: {at: d/M/yyyy hh:mm}`:   "input.formats.at",
		`formats: {at: "%d/%m/%Y"}`:       "input.formats.at",
	} {
		_, err := loadInput(t, keys)
		assert.ErrorContains(t, err, "baler.yaml:6: feeds.f."+blamed, keys)
	}
}
