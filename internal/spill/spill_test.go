package spill_test

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/zeebo/xxh3"

	"github.com/baler/baler/internal/spill"
)

const memory = 2000

func newSpill(t *testing.T, dir string) *spill.Spill {
	s := spill.New(spill.Options{
		Dir: dir, Memory: memory,
		HeaderSize: spill.KeySize + 1, Size: func(header []byte) int { return int(header[spill.KeySize]) },
	})
	t.Cleanup(s.Close)
	return s
}

func record(key int, value string) []byte {
	hash := xxh3.HashString128(strconv.Itoa(key)).Bytes()
	return append(append(hash[:], byte(spill.KeySize+1+len(value))), value...)
}

func TestEachKeyComesWholeInAShareThatFits(t *testing.T) {
	dir := t.TempDir()
	s := newSpill(t, dir)
	added, drained := map[string][]string{}, map[string][]string{}
	for i := range 8000 {
		key := i % 3000
		if i%50 == 0 {
			key = -1 // one key that alone is larger than the memory
		}
		r := record(key, strings.Repeat("x", i%90))
		require.NoError(t, s.Add(r))
		added[string(r[:spill.KeySize])] = append(added[string(r[:spill.KeySize])], string(r))
	}
	names, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, names)

	require.NoError(t, s.Drain(func(share *spill.Share) error {
		keys := map[string][]string{}
		err := share.Each(func(r []byte) error {
			keys[string(r[:spill.KeySize])] = append(keys[string(r[:spill.KeySize])], string(r))
			return nil
		})
		assert.True(t, share.Size() <= memory || len(keys) == 1)
		for key, records := range keys {
			drained[key] = records
		}
		return err
	}))
	assert.Equal(t, added, drained)
	assert.Zero(t, s.Size())
}

func TestRecordsAddedTogetherGoEachToItsShare(t *testing.T) {
	s := newSpill(t, t.TempDir())
	var all []byte
	added := map[byte][]byte{}
	for i := range 2000 {
		r := record(i/3, strconv.Itoa(i))
		all, added[r[0]] = append(all, r...), append(added[r[0]], r...)
	}
	require.NoError(t, s.AddAll(all))

	kept := map[byte][]byte{}
	require.NoError(t, s.Drain(func(share *spill.Share) error {
		records, _ := share.Records()
		kept[records[0]] = slices.Clone(records)
		return nil
	}))
	assert.Equal(t, added, kept)
}

func TestAFolderThatCannotBeWrittenIsAWriteError(t *testing.T) {
	var failure *spill.WriteError
	err := newSpill(t, filepath.Join(t.TempDir(), "absent")).Add(record(1, "a"))
	assert.ErrorAs(t, err, &failure)
	assert.NotErrorIs(t, err, os.ErrNotExist, "it is not the caller's input that is gone")
}
