package proof_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	parquetgo "github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/parquet"
	"github.com/baler/baler/internal/proof"
	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/storage/backend"
	"github.com/baler/baler/internal/testing/feedtest"
)

func metadata(t *testing.T, content []byte) *parquetgo.File {
	f, err := parquetgo.OpenFile(bytes.NewReader(content), int64(len(content)))
	require.NoError(t, err)
	return f
}

// damage flips a bit at the end of a column's last page.
func (r rig) damage(name string, column int) {
	content := r.content(name)
	chunk := metadata(r.T.(*testing.T), content).Metadata().RowGroups[0].Columns[column]
	content[chunk.FileOffset+chunk.MetaData.TotalCompressedSize-1] ^= 1
	r.put(name, content)
}

func TestADamagedFileVouchesForNothing(t *testing.T) {
	spoilt, other := newDrop(0, "a.csv", newCopy("a", 1, "1"), newCopy("b", 1, "1")), newDrop(1, "a.csv", newCopy("c", 1, "1"))
	r := published(t, "", spoilt, other)
	name := r.file(0)
	sound := r.content(name)
	harms := map[string]func(){
		"cut short": func() { r.put(name, sound[:len(sound)/2]) },
		"empty":     func() { r.put(name, nil) },
		"footer":    func() { r.put(name, bytes.Replace(sound, []byte("hive_schema"), []byte("hive_schemc"), 1)) },
	}
	for i, column := range feedtest.Columns {
		harms[column] = func() { r.damage(name, i) }
	}
	for what, harm := range harms {
		r.put(name, sound)
		harm()
		result := r.prove(claims(spoilt, other)...)
		assert.Equal(t, 2, result.Verdicts[spoilt.Path()].MissingRows, what)
		assert.True(t, result.Verdicts[other.Path()].Proven(), what)
		require.Len(t, result.Damaged, 1, what)
		assert.Equal(t, feedtest.Start, result.Damaged[0].Partition)
		assert.Equal(t, filepath.Base(name), result.Damaged[0].Name)
		assert.Error(t, result.Damaged[0].Cause)
	}
}

func TestASoundFileFurtherOutDoesNotLendADamagedOneItsWord(t *testing.T) {
	retry := newDrop(1, "a.csv", newCopy("a", 1, "1"), newCopy("b", 1, "1"))
	r := published(t, "", newDrop(0, "a.csv", retry.Rows[0]), retry)
	r.damage(r.file(1), 5)
	assert.Equal(t, []int{1}, r.missing(retry))
}

// What stands only once in a file and plays no part in decoding cannot be checked: the footer's
// notes, the bounds of strings and decimals, and their pages' counts of NULLs.
func TestNoFlippedBitThatChangesARowOrTheLayoutGoesUnnoticed(t *testing.T) {
	drop := newDrop(0, "a.csv")
	for i := range 6 {
		drop.Rows = append(drop.Rows, newCopy("id"+strconv.Itoa(i), i, strconv.Itoa(i%2)))
	}
	drop.Rows[0]["note"] = ""
	r := published(t, "", drop)
	name := r.file(0)
	relative, sound, rows := dir(0)+"/"+filepath.Base(name), r.content(name), r.Rows()
	notes, createdBy := bytes.Index(sound, []byte("baler.table")), bytes.Index(sound, []byte("baler version"))
	unnoticed := 0
	for bit := range 8 * len(sound) {
		content := slices.Clone(sound)
		content[bit/8] ^= 1 << (bit % 8)
		r.put(name, content)
		if err := audit(t, r.Table, relative); err != nil {
			require.Regexp(t, "is damaged|newer", err.Error(), "bit %d", bit)
			continue
		}
		found, err := feedtest.ReadFile(r.Table, relative)
		require.NoError(t, err, "bit %d", bit)
		require.ElementsMatch(t, rows, found, "bit %d", bit)
		if bit/8 < notes || bit/8 >= createdBy {
			unnoticed++
		}
	}
	const boundBytes, pages = 2*len("id0") + 2*8, 6
	assert.LessOrEqual(t, unnoticed, 8*(boundBytes+pages))
}

func audit(t *testing.T, table storage.FS, name string) error {
	f, err := parquet.OpenFile(table, name)
	if err != nil {
		return err
	}
	defer f.Close()
	return f.Audit().Finish(t.Context())
}

func TestEveryTypeAndShapeOfColumnIsSound(t *testing.T) {
	r := published(t, `input: {nulls: ["NULL"]}, columns: [event_id string, a tinyint, b smallint, c int, d bigint, e float, f double, g boolean, h date, i timestamp, "j decimal(38,2)", empty string, long string, absent int]`)
	const header = "event_id,a,b,c,d,e,f,g,h,i,j,empty,long\n"
	var text strings.Builder
	for i := range 70_000 { // which is more than a page
		text.WriteString(strconv.Itoa(i) + ",1,NULL,3," + strconv.Itoa(i) + `,0,NaN,true,2026-01-01,2026-01-01 00:00:00,1,"",NULL` + "\n")
	}
	r.Write(dir(0)+"/a.csv", header+text.String()+`x,NULL,2,NULL,NULL,NULL,1,NULL,NULL,NULL,NULL,"",`+strings.Repeat("x", 300)+"\n")
	r.Replay()
	r.Write(dir(0)+"/b.csv", "event_id,added\ny,1\n") // the earlier row groups are copied, and gain a column
	require.Zero(t, r.Replay().Rejects)
	result := r.prove(proof.Claim{Path: dir(0) + "/a.csv"}, proof.Claim{Path: dir(0) + "/b.csv"})
	assert.Empty(t, result.Damaged)
	for name, verdict := range result.Verdicts {
		assert.True(t, verdict.Proven(), "%s: %+v", name, verdict)
	}
}

// An audit goes by how files are written, so a change to that must not make older files look damaged.
func TestAFileOfFormat1IsSound(t *testing.T) {
	testdata, err := backend.Open("testdata", storage.Options{})
	require.NoError(t, err)
	defer testdata.Close()
	assert.NoError(t, audit(t, testdata, "format-1.parquet"))
}

func TestOnlyTheTablesOwnVisibleFilesVouch(t *testing.T) {
	own, elsewhere := newDrop(0, "a.csv", newCopy("a", 1, "1")), newDrop(0, "b.csv", newCopy("b", 1, "1"))
	r := published(t, "", own)
	twin, stranger := published(t, "", elsewhere), published(t, "partition_from: event_ts", elsewhere)
	folder, holdsB := filepath.Dir(r.file(0)), twin.content(twin.file(0))
	r.put(folder+"/sub/"+filepath.Base(twin.file(0)), holdsB)
	r.put(folder+"/_hidden.parquet", holdsB)
	r.put(folder+"/"+filepath.Base(stranger.file(0)), stranger.content(stranger.file(0)))
	r.put(folder+"/notes.txt", []byte("hello"))
	require.NoError(t, os.Symlink("nowhere", folder+"/link"))
	type event struct {
		ID string `parquet:"event_id"`
	}
	require.NoError(t, parquetgo.WriteFile(folder+"/000000_0", []event{{"b"}}))

	assert.Equal(t, []int{0, 1}, r.missing(own, elsewhere))
	result := r.prove(claims(elsewhere)...)
	assert.Empty(t, result.Damaged)
	assert.Len(t, result.Skipped, 3)
}
