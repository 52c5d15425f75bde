//go:build cluster

package hive

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/testing/testcluster"
)

func TestKerberosAtEachProtection(t *testing.T) {
	for _, protection := range []string{"privacy", "integrity", "authentication"} {
		t.Run(protection, func(t *testing.T) {
			realm, m, def := testcluster.Kerberos(t), testcluster.Hive(t, testcluster.HiveKerberos), define(t, "id string")
			// A metastore protects its own calls to HDFS alike, and this HDFS wants privacy.
			location := realm.TempDir()
			if protection != "privacy" {
				m.Protect(protection)
				location = t.TempDir()
			}
			feed := newFeed(m.URI, testcluster.TableName(), location)
			feed.Hive.ServicePrincipal, feed.Storage.Keytab = testcluster.HivePrincipal, realm.Keytab(testcluster.User)
			table := open(t, feed)
			require.NoError(t, table.Create(t.Context(), def))

			// Enough for several calls, and for frames larger than the size that SASL agrees on.
			hours := make([]schema.Hour, batchSize+1)
			for i := range hours {
				hours[i] = seven + schema.Hour(i)
			}
			require.NoError(t, table.Register(t.Context(), def, hours))
			d, err := Describe(t.Context(), feed, table.String())
			require.NoError(t, err)
			assert.Len(t, d.Partitions, len(hours))
			found, _ := stored(t, table)
			assert.Equal(t, testcluster.User, found.Owner)
		})
	}
}

func TestKerberosMistakesAreExplained(t *testing.T) {
	realm, def := testcluster.Kerberos(t), define(t, "id string")
	check := func(metastore, principal string) error {
		feed := newFeed(testcluster.Hive(t, metastore).URI, testcluster.TableName(), "/table")
		feed.Hive.ServicePrincipal = principal
		return open(t, feed).Check(t.Context(), def)
	}
	assert.ErrorContains(t, check(testcluster.HiveKerberos, ""), "set hive.service_principal")
	assert.ErrorContains(t, check(testcluster.HiveKerberos, testcluster.HivePrincipal), "run kinit")
	realm.Kinit(testcluster.User)
	assert.ErrorIs(t, check(testcluster.HiveKerberos, testcluster.HivePrincipal), ErrNoTable)
	assert.ErrorContains(t, check(testcluster.HiveKerberos, "hdfs/_HOST"), "the metastore refused")
	assert.ErrorContains(t, check(testcluster.HiveKerberos, "typo/_HOST"), "get a ticket for typo/localhost")
	assert.ErrorContains(t, check(testcluster.Hive4, testcluster.HivePrincipal), "does the metastore use Kerberos?")
}
