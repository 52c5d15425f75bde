package writer_test

import (
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/storage/local"
	"github.com/baler/baler/internal/versioned"
	"github.com/baler/baler/writer"
)

// Page headers have no checksum, so each bit there has to be caught in another way.
func TestNoFlippedBitGivesOtherRows(t *testing.T) {
	p := newPartition(t, writer.Options{Size: 200e6, Compression: "snappy", Dictionary: true}, "id string", "user string", "n int")
	rows := randomRows(p.def.Columns, rand.New(rand.NewPCG(1, 1)), 12, 1000, 0)
	p.append(rows, false)
	name := filepath.Join(p.fs.String(), p.path(0))
	sound, err := os.ReadFile(name)
	require.NoError(t, err)
	read := func(content []byte) (*schema.Batch, error) {
		require.NoError(t, os.WriteFile(name, content, 0o600))
		f, err := writer.OpenFile(p.fs, p.path(0))
		if err != nil {
			return nil, err
		}
		defer f.Close()
		return f.Read(0)
	}
	for bit := range 8 * len(sound) {
		flipped := slices.Clone(sound)
		flipped[bit/8] ^= 1 << (bit % 8)
		if got, err := read(flipped); err == nil {
			require.Equal(t, rows, got, "bit %d", bit)
		} else if !errors.Is(err, versioned.ErrNewer) {
			require.ErrorAs(t, err, new(*writer.DamagedError), "bit %d", bit)
		}
	}

	// This makes the schema a list of 500 million columns.
	footer := len(sound) - 8 - int(binary.LittleEndian.Uint32(sound[len(sound)-8:]))
	copy(sound[footer+3:], "\xfc\xff\xff\xff\xff\x01")
	_, err = read(sound)
	require.ErrorContains(t, err, "longer than the bytes")
}

func TestAFileThatIsNamedLikeADayIsNoPartition(t *testing.T) {
	fsys := local.Dir(t.TempDir())
	require.NoError(t, fsys.MkdirAll("dt=1970-01-01/hour=05"))
	require.NoError(t, storage.WriteFile(fsys, "dt=1970-01-02", storage.Bytes()))
	for _, within := range []schema.Range{{To: 47}, schema.Always} {
		partitions, err := writer.Partitions(fsys, schema.Layout{}, within)
		require.NoError(t, err)
		assert.Equal(t, []schema.Hour{5}, partitions)
	}
}
