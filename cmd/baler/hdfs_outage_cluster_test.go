//go:build cluster

package main

import (
	"crypto/rand"
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/report"
	"github.com/baler/baler/internal/testing/testcluster"
)

// noisyNote is 4 kB that do not compress.
func noisyNote() string {
	noise := make([]byte, 3000)
	_, _ = rand.Read(noise)
	return base64.StdEncoding.EncodeToString(noise)
}

// begin starts the sidecar, and sees it publish one hour.
func (s *hdfsSite) begin() *process {
	sidecar := s.start()
	s.send(7, 0, 100)
	s.await(s.announced)
	return sidecar
}

func TestRunBuffersWhileHDFSIsOut(t *testing.T) {
	for _, c := range []struct {
		name, cause string
		fault       func(*testcluster.HDFS)
	}{
		{"NameNode restart", "connection refused", (*testcluster.HDFS).StopNameNode},
		{"safe mode", "safe mode", (*testcluster.HDFS).EnterSafeMode},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newHDFSSite(t, testcluster.Plain(t), testcluster.Hive2).create()
			sidecar := s.begin()
			c.fault(s.cluster)
			s.send(7, 90, 200)
			s.send(8, 150, 300)
			status := s.await(func(status report.Status) bool { return status.Rows == s.rows && status.Error != "" })
			assert.Contains(t, status.Error, c.cause)
			assert.EqualValues(t, 100, status.Published)

			require.NoError(t, os.RemoveAll(filepath.Join(s.landing, "dt=2026-03-01")), "the buffer alone holds the rows")
			s.cluster.Recover()
			s.assertTable()
			sidecar.awaitOutput("working again")
			assert.Equal(t, 1, strings.Count(s.cluster.Shell("-ls", "-C", s.table+"/.baler/writers"), "\n"), "no old lock is left")
		})
	}
}

func TestRunFromHDFSStartsDuringAnOutage(t *testing.T) {
	s := newHDFSSite(t, testcluster.Plain(t), testcluster.Hive2).landOnHDFS().create()
	require.Zero(t, s.begin().stop(os.Interrupt))
	s.send(8, 90, 200)
	s.cluster.StopNameNode()
	s.start().awaitOutput("pass failed")
	s.cluster.Recover()
	s.assertTable()
}

func TestRunThroughFailovers(t *testing.T) {
	s := newHDFSSite(t, testcluster.HA(t), testcluster.Hive2).landOnHDFS().create()
	s.begin()
	s.send(8, 90, 200)
	s.cluster.FailOver()
	s.send(8, 190, 300)
	s.await(s.announced)

	s.send(9, 290, 400)
	s.cluster.StopNameNode()
	s.cluster.FailOver()
	s.send(9, 390, 500)
	s.assertTable()
}

func TestRunThroughADataNodeKilledInMidWrite(t *testing.T) {
	s := newHDFSSite(t, testcluster.Plain(t), testcluster.Hive2)
	s.keys["storage"] = "{timeout: 10s}"
	s.create().begin()
	s.land(8, s.lines(8, 90, 15_000, noisyNote))
	s.cluster.StopWritingDataNode()
	s.send(9, 14_990, 15_100)
	s.assertTable()
	assert.Equal(t, "14910", s.metastore.Spark().Value("SELECT count(*) FROM %s WHERE length(note) = 4000 OR event_id BETWEEN 14990 AND 14999", s.name))
}

func TestMetastoreDownAcrossAnHourAndARestart(t *testing.T) {
	s := newHDFSSite(t, testcluster.Plain(t), testcluster.Hive2).create()
	sidecar := s.begin()
	s.metastore.Stop()
	s.send(8, 90, 200)
	assert.Positive(t, s.await(s.published).Unannounced)
	sidecar.awaitOutput("not announced yet")
	sidecar.stop(os.Kill)

	s.start()
	s.send(9, 200, 300)
	assert.Equal(t, 3, s.await(s.published).Unannounced, "two new hours, and one corrected")
	s.metastore.Start()
	s.assertTable()
}

func TestAFullBufferStopsTheIntake(t *testing.T) {
	const drops, rowsEach, budget = 20, 50, 1e6
	s := newHDFSSite(t, testcluster.Plain(t), testcluster.Hive2)
	s.keys["flush"] = "{grace: 0s, correct_every: 0s, max_buffer: 1MB}"
	sidecar := s.create().begin()
	s.cluster.EnterSafeMode()
	for i := range drops {
		s.land(8, s.lines(8, 100+i*rowsEach, 100+(i+1)*rowsEach, noisyNote))
	}
	sidecar.awaitOutput("flush.max_buffer")
	full := s.await(func(status report.Status) bool { return strings.Contains(status.Error, "flush.max_buffer") })
	assert.Contains(t, full.Error, "safe mode")
	assert.Less(t, full.Rows, s.rows)
	assert.InDelta(t, 1.5*budget, full.BufferBytes, 0.5*budget, "the two groups under way, of two drops each, are still committed")

	said := strings.Count(sidecar.output.String(), "flush.max_buffer")
	await(t, "another pass", func() bool { return strings.Count(sidecar.output.String(), "flush.max_buffer") > said })
	assert.Equal(t, full.Rows, s.status().Rows, "a further pass takes nothing")
	s.cluster.Recover()
	s.assertTable()
}
