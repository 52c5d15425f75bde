package writer_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/ingest"
	"github.com/baler/baler/writer"
)

func schemaOf(t *testing.T, columns ...string) *writer.Schema {
	decoder, err := ingest.NewDecoder(ingest.Options{Columns: columns, Key: []string{"id"}})
	require.NoError(t, err)
	return decoder.Schema()
}

func TestOpenFolderRefusesBadArgumentsBeforeItWrites(t *testing.T) {
	dir, def := t.TempDir(), schemaOf(t, "id int")
	refuses := func(want, location string, def *writer.Schema, o writer.FolderOptions) {
		t.Helper()
		_, err := writer.OpenFolder(location, def, o)
		assert.ErrorContains(t, err, want)
	}
	refuses("must be a local path", "", def, writer.FolderOptions{})
	refuses("must be a local path", "s3://bucket", def, writer.FolderOptions{})
	refuses("from an ingest.Decoder", dir, nil, writer.FolderOptions{})
	refuses("from an ingest.Decoder", dir, &writer.Schema{}, writer.FolderOptions{})
	refuses("at least 1000, not 200", dir, def, writer.FolderOptions{Size: 200})
	refuses(`"lzo" is not one of`, dir, def, writer.FolderOptions{Compression: "lzo"})
	require.NoError(t, os.WriteFile(dir+"/notes.txt", nil, 0o600))
	refuses("notes.txt was not written by baler", dir, def, writer.FolderOptions{})
	assert.NoDirExists(t, filepath.Join(dir, writer.Private))
}

func TestAFolderKeepsItsColumns(t *testing.T) {
	dir := t.TempDir()
	table, err := writer.OpenFolder(dir, schemaOf(t, "id int", "note string"), writer.FolderOptions{})
	require.NoError(t, err)
	require.NoError(t, table.Close())
	require.NoError(t, table.Close())
	for _, columns := range [][]string{{"id int"}, {"id bigint", "note string"}, {"note string", "id int"}} {
		_, err = writer.OpenFolder(dir, schemaOf(t, columns...), writer.FolderOptions{})
		assert.ErrorContains(t, err, "it has the columns [id int note string]")
	}
}

func TestAFolderIsTakenOverOnlyFromARunThatHasDied(t *testing.T) {
	dir, def := t.TempDir(), schemaOf(t, "id int")
	first, err := writer.OpenFolder(dir, def, writer.FolderOptions{})
	require.NoError(t, err)
	defer first.Close()
	_, err = writer.OpenFolder(dir, def, writer.FolderOptions{})
	var locked *writer.LockedError
	require.ErrorAs(t, err, &locked)

	ended := exec.Command("true")
	require.NoError(t, ended.Run())
	locked.Holder.PID = ended.Process.Pid
	text, err := json.Marshal(locked.Holder)
	require.NoError(t, err)
	holders, _ := filepath.Glob(filepath.Join(dir, writer.Locks, "*/holder.json"))
	require.Len(t, holders, 1)
	require.NoError(t, os.WriteFile(holders[0], text, 0o600))
	second, err := writer.OpenFolder(dir, def, writer.FolderOptions{})
	require.NoError(t, err)
	require.NoError(t, second.Close())
}
