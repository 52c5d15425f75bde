package codec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/snappy"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// fixtures are made by testdata/make.sh. Seams counts the cuts that leave a whole, shorter file:
// between members, and between the blocks of Hadoop's framing.
var fixtures = map[string]struct {
	seams     int
	unchecked bool
}{
	"rows.members.gz":      {seams: 1},
	"rows.members.bz2":     {seams: 1},
	"rows.members.zst":     {seams: 1},
	"rows.members.lzo":     {seams: 1},
	"rows.members.lz4":     {seams: 1},
	"rows.members.deflate": {seams: 1},
	"rows.hadoop.bz2":      {},
	"rows.crc.lzo":         {},
	"rows.adler.lzo":       {},
	"tiny.stored.lzo":      {},
	"empty.lzo":            {},
	"rows.blocks.snappy":   {seams: 3, unchecked: true},
	"rows.blocks.lz4":      {seams: 2, unchecked: true},
	"rows.chunks.snappy":   {seams: 1, unchecked: true},
	"rows.chunks.lz4":      {seams: 1, unchecked: true},
	"empty.snappy":         {unchecked: true},
	"empty.lz4":            {unchecked: true},
}

func fixture(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)
	return data
}

func textOf(t testing.TB, name string) string {
	t.Helper()
	rows := string(fixture(t, "rows.csv"))
	kind, _, _ := strings.Cut(name, ".")
	return map[string]string{"rows": rows, "long": strings.Repeat(rows, 200), "tiny": "a,b\n"}[kind]
}

func decode(name string, r io.Reader) (string, error) {
	content, err := Open(name, r)
	if err != nil {
		return "", err
	}
	defer content.Close()
	text, err := io.ReadAll(content)
	return string(text), err
}

func TestFilesOfTheRealPrograms(t *testing.T) {
	names := []string{"rows.csv", "long.lzo", "long.zst"}
	for name := range fixtures {
		names = append(names, name)
	}
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			content, err := Open(strings.ToUpper(name), iotest.OneByteReader(bytes.NewReader(fixture(t, name))))
			require.NoError(t, err)
			assert.NoError(t, iotest.TestReader(content, []byte(textOf(t, name))))
			assert.NoError(t, content.Close())

			text, err := decode(name, strings.NewReader(""))
			assert.NoError(t, err, "an empty file")
			assert.Empty(t, text)
		})
	}
}

func TestEveryTruncation(t *testing.T) {
	for name, want := range fixtures {
		t.Run(name, func(t *testing.T) {
			data, whole := fixture(t, name), textOf(t, name)
			var seams []int
			for size := 1; size < len(data); size++ {
				text, err := decode(name, bytes.NewReader(data[:size]))
				require.True(t, strings.HasPrefix(whole, text), "cut at %d", size)
				if err == nil {
					seams = append(seams, size)
					continue
				}
				require.ErrorIs(t, err, ErrDamaged, "cut at %d", size)
				require.NotErrorIs(t, err, io.ErrUnexpectedEOF)
			}
			assert.Len(t, seams, want.seams)
		})
	}
}

func TestEveryByteChanged(t *testing.T) {
	for name, want := range fixtures {
		t.Run(name, func(t *testing.T) {
			data, whole := fixture(t, name), textOf(t, name)
			for i := range data {
				data[i] ^= 0x14
				text, err := decode(name, bytes.NewReader(data))
				data[i] ^= 0x14
				if err != nil {
					require.ErrorIs(t, err, ErrDamaged, "byte %d", i)
				} else if !want.unchecked {
					require.Equal(t, whole, text, "byte %d", i)
				}
			}
		})
	}
}

func TestErrorsOfTheSourcePassThrough(t *testing.T) {
	for _, failure := range []error{errors.New("connection reset"), io.ErrUnexpectedEOF} {
		for name := range fixtures {
			data := fixture(t, name)
			for _, size := range []int{0, 1, 3, len(data) / 2, len(data) - 1, len(data)} {
				_, err := decode(name, io.MultiReader(bytes.NewReader(data[:size]), iotest.ErrReader(failure)))
				assert.Same(t, failure, err, "%s after %d bytes", name, size)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	hugeLzo := fixture(t, "empty.lzo")
	binary.BigEndian.PutUint32(hugeLzo[len(hugeLzo)-4:], 1<<31)
	for name, c := range map[string]struct{ data, reason string }{
		"window.zst":  {string(fixture(t, "refused.window.zst")), "exceed"},
		"huge.lzo":    {string(hugeLzo), "a block claims 2147483648 bytes"},
		"huge.lz4":    {"\x00\x00\x00\x10\x7f\x00\x00\x00", "a block claims"},
		"huge.snappy": {"\x7f\x00\x00\x00\x00\x00\x00\x05\xff\xff\xff\xff\x03", "corrupt"},
		"java.snappy": {"\x82SNAPPY\x00\x00\x00\x00\x01", "snappy-java"},
		"trailing.gz": {string(fixture(t, "rows.members.gz")) + "e101,more,rows\n", "invalid header"},
	} {
		_, err := decode(name, strings.NewReader(c.data))
		assert.ErrorIs(t, err, ErrDamaged, name)
		assert.ErrorContains(t, err, c.reason, name)
	}
	for ending, f := range formats {
		_, err := decode("plain"+ending, bytes.NewReader(fixture(t, "rows.csv")))
		assert.ErrorContains(t, err, "damaged "+f.name+" data: ")
	}
}

func TestFramedSnappy(t *testing.T) {
	var framed bytes.Buffer
	w := snappy.NewBufferedWriter(&framed)
	_, err := io.WriteString(w, textOf(t, "rows"))
	require.NoError(t, errors.Join(err, w.Close()))

	text, err := decode("a.snappy", bytes.NewReader(framed.Bytes()))
	require.NoError(t, err)
	assert.Equal(t, textOf(t, "rows"), text)
	const identifier = 10
	for size := identifier + 1; size < framed.Len(); size++ {
		_, err := decode("a.snappy", bytes.NewReader(framed.Bytes()[:size]))
		require.ErrorIs(t, err, ErrDamaged, "cut at %d", size)
	}
}

func TestOf(t *testing.T) {
	for name, want := range map[string]string{
		"dt=1/a.csv.gz": "gzip", "A.LZO": "lzo", "a.csv": "", "a.gz/b": "", "a.snappy.parquet": "", "a.lzo.index": "",
	} {
		codec, compressed := Of(name)
		assert.Equal(t, want, codec, name)
		assert.Equal(t, want != "", compressed, name)
	}
}
