//go:build cluster

package storage_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/testing/testcluster"
)

// publish writes a file as a table's are written, and returns its URL.
func publish(t *testing.T, fsys storage.FS) string {
	require.NoError(t, fsys.MkdirAll(".staging"))
	require.NoError(t, fsys.MkdirAll("dt/hour"))
	write(t, fsys, ".staging/a", "rows")
	require.NoError(t, fsys.Rename(".staging/a", "dt/hour/a"))
	return fsys.String() + "/dt/hour/a"
}

func assertOnlyAnalystsRead(t *testing.T, cluster *testcluster.HDFS, url string) {
	t.Helper()
	content, err := cluster.ShellAs(testcluster.Analyst, "-cat", url)
	assert.NoError(t, err)
	assert.Equal(t, "rows", content)
	assert.ErrorContains(t, second(cluster.ShellAs(testcluster.Stranger, "-cat", url)), "Permission denied")
}

// withUmask gives the test a Hadoop configuration that has only a umask.
func withUmask(t *testing.T, umask string) {
	hadoopConf(t, map[string]string{"fs.permissions.umask-mode": umask})
}

func TestModeAndGroupLetAnalystsRead(t *testing.T) {
	cluster, fsys := plainTree(t, storage.Options{Mode: 0o640, Group: testcluster.Group})
	url, root := publish(t, fsys), fsys.String()
	assert.Equal(t, "755 supergroup\n750 analysts\n750 analysts\n640 analysts\n",
		cluster.Shell("-stat", "%a %g", root, root+"/dt", root+"/dt/hour", url))
	assertOnlyAnalystsRead(t, cluster, url)

	t.Setenv("HADOOP_USER_NAME", testcluster.Stranger)
	assert.ErrorIs(t, second(open(t, root, storage.Options{}).Open("dt/hour/a")), fs.ErrPermission)
}

func TestHadoopsUmaskApplies(t *testing.T) {
	cluster := testcluster.Plain(t)
	root := cluster.TempDir()
	withUmask(t, "027")
	url := publish(t, open(t, root, storage.Options{}))
	assert.Equal(t, "750\n640\n", cluster.Shell("-stat", "%a", root+"/dt", url))
}

func TestDefaultACLTakesThePlaceOfTheUmask(t *testing.T) {
	cluster := testcluster.Plain(t)
	withUmask(t, "077")
	for mode, want := range map[fs.FileMode]string{0: "640\n", 0o660: "660\n"} {
		root := cluster.TempDir()
		cluster.Shell("-setfacl", "-m", "default:user:analyst:r-x,default:other::---", root)
		url := publish(t, open(t, root, storage.Options{Mode: mode}))
		assertOnlyAnalystsRead(t, cluster, url)
		assert.Equal(t, want, cluster.Shell("-stat", "%a", url))
	}
}

func TestAGroupThatTheUserIsNotInIsRefusedEveryTime(t *testing.T) {
	_, fsys := plainTree(t, storage.Options{Group: "others"})
	for _, err := range []error{fsys.MkdirAll("dt"), fsys.MkdirAll("dt"), tryWrite(fsys, "a", "rows")} {
		assert.ErrorIs(t, err, fs.ErrPermission)
		assert.ErrorContains(t, err, "set group others as user baler")
	}
}

func TestKerberosPrincipalIsTheUser(t *testing.T) {
	cluster := testcluster.Kerberos(t)
	t.Setenv("HADOOP_USER_NAME", testcluster.Superuser)
	o := storage.Options{Principal: "baler@BALER.TEST", Keytab: cluster.Keytab(testcluster.User), Mode: 0o640, Group: testcluster.Group}
	url := publish(t, open(t, cluster.TempDir(), o))
	assert.Equal(t, "baler\n", cluster.Shell("-stat", "%u", url))
	assertOnlyAnalystsRead(t, cluster, url)

	service := open(t, cluster.URL, storage.Options{Principal: "hive/localhost", Keytab: cluster.Keytab("hive")})
	assert.Equal(t, "rows", read(t, service, strings.TrimPrefix(url, cluster.URL+"/")))
}

func TestKerberosTicketCacheIsReadAgain(t *testing.T) {
	cluster := testcluster.Kerberos(t)
	fsys := open(t, cluster.TempDir(), storage.Options{})
	err := second(fsys.Stat("."))
	assert.ErrorContains(t, err, "run kinit")
	assert.NotErrorIs(t, err, fs.ErrNotExist)

	cluster.Kinit(testcluster.User, "-l", "1s")
	time.Sleep(1100 * time.Millisecond)
	assert.ErrorContains(t, second(fsys.Stat(".")), "run kinit")

	cluster.Kinit(testcluster.User)
	write(t, fsys, "a", "rows")
	assert.Equal(t, "rows", read(t, fsys, "a"))
}

func TestKerberosNamesWhatIsWrongWithAKeytab(t *testing.T) {
	cluster := testcluster.Kerberos(t)
	text := filepath.Join(t.TempDir(), "text")
	require.NoError(t, os.WriteFile(text, []byte("BQIAAABH\n"), 0o600))
	for want, o := range map[string]storage.Options{
		"no such file":          {Keytab: cluster.Keytab("nobody")},
		"is not a keytab":       {Keytab: text},
		"as analyst@BALER.TEST": {Keytab: cluster.Keytab(testcluster.User), Principal: testcluster.Analyst},
	} {
		err := second(open(t, cluster.URL, o).Stat("."))
		assert.ErrorContains(t, err, want)
		assert.NotErrorIs(t, err, fs.ErrNotExist)
	}
}

func TestKerberosClusterWithoutItsConfiguration(t *testing.T) {
	cluster := testcluster.Kerberos(t)
	hadoopConf(t, nil)
	assert.ErrorContains(t, second(open(t, cluster.URL, impatient).Stat(".")), "set HADOOP_CONF_DIR")
}
