//go:build cluster

package monitor

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/testing/testcluster"
)

func TestARealNameNodeTellsItsQueue(t *testing.T) {
	dir := filepath.Dir(testcluster.Plain(t).ConfDir)
	// The NameNode's web server names its scratch folder after its port.
	folders, _ := filepath.Glob(filepath.Join(dir, "jetty-*-hdfs-*"))
	require.Len(t, folders, 1)
	site := "http://127.0.0.1:" + strings.Split(filepath.Base(folders[0]), "-")[2]

	r := newRig(t, "alerts: {namenode: {jmx: '"+site+"/jmx'}}")
	assert.Empty(t, r.health().Alerts)
	assert.Contains(t, names(r.health().Passed), "namenode_queue")

	r.Configure("alerts: {namenode: {jmx: '" + site + "/dfshealth.html'}}")
	assert.Equal(t, []string{"check_failed"}, names(r.health().Alerts))
}
