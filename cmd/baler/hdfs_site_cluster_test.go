//go:build cluster

package main

import (
	"fmt"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/report"
	"github.com/baler/baler/internal/testing/testcluster"
)

// An hdfsSite is a feed whose table is on HDFS and in Hive, and what that table is to hold.
type hdfsSite struct {
	project
	cluster              *testcluster.HDFS
	metastore            *testcluster.Metastore
	landing, table, name string
	// keys are the feed's settings, by their first level.
	keys map[string]string

	drops  int
	rows   int64
	events map[int]hdfsEvent
}

type hdfsEvent struct{ home, revenue string }

// newHDFSSite has a local landing area, and waits for nothing. Change it, then call create.
func newHDFSSite(t *testing.T, cluster *testcluster.HDFS, metastore string) *hdfsSite {
	s := &hdfsSite{
		project: project{t, t.TempDir()}, cluster: cluster, metastore: testcluster.Hive(t, metastore),
		table: cluster.TempDir() + "/table", name: testcluster.TableName(), events: map[int]hdfsEvent{},
	}
	s.landing = s.path("landing")
	s.keys = map[string]string{
		"columns": "[event_id int, 'revenue decimal(18,2)', note string]",
		"input":   "{settle: 0s, poll: 200ms}",
		"flush":   "{grace: 0s, correct_every: 0s}",
		"storage": "{timeout: 2s}",
		"hive":    fmt.Sprintf("{metastore: '%s', table: %s}", s.metastore.URI, s.name),
	}
	return s
}

func (s *hdfsSite) landOnHDFS() *hdfsSite {
	s.landing = strings.TrimSuffix(s.table, "table") + "landing"
	s.cluster.Shell("-mkdir", s.landing)
	return s
}

func (s *hdfsSite) writeConfig() {
	text := fmt.Sprintf("listen: ''\nfeeds:\n  events:\n    landing: %s\n    table: %s\n", s.landing, s.table)
	for key, value := range s.keys {
		text += fmt.Sprintf("    %s: %s\n", key, value)
	}
	s.write("baler.yaml", text)
}

func (s *hdfsSite) create() *hdfsSite {
	s.write("landing/_keep", "")
	s.writeConfig()
	s.run(0, "hive", "ddl", "--apply")
	return s
}

func hdfsHour(hour int) string { return fmt.Sprintf("dt=2026-03-01/hour=%02d", hour) }

// lines returns a copy of each event in [from, to), and expects it to win.
func (s *hdfsSite) lines(hour, from, to int, note func() string) string {
	s.drops++
	var text strings.Builder
	for id := from; id < to; id++ {
		event, known := s.events[id]
		if !known {
			event.home = fmt.Sprintf("%02d", hour)
		}
		event.revenue = fmt.Sprintf("%d.%02d", s.drops, id%100)
		s.events[id] = event
		s.rows++
		fmt.Fprintf(&text, "%d,%s,%s\n", id, event.revenue, note())
	}
	return text.String()
}

func shortNote() string { return "crème" }

// send lands the events in [from, to) as one drop.
func (s *hdfsSite) send(hour, from, to int) { s.land(hour, s.lines(hour, from, to, shortNote)) }

// land uses Hadoop's own client for a landing area on HDFS.
func (s *hdfsSite) land(hour int, text string) {
	dir, staged := s.landing+"/"+hdfsHour(hour), s.path("staged")
	name := fmt.Sprintf("%s/%03d.csv", dir, s.drops)
	s.write("staged", text)
	if path.IsAbs(dir) {
		require.NoError(s.t, os.MkdirAll(dir, 0o755))
		require.NoError(s.t, os.Rename(staged, name))
		return
	}
	s.cluster.Shell("-mkdir", "-p", dir)
	s.cluster.Shell("-put", staged, name)
}

func (s *hdfsSite) start() *process { return startSidecar(s.t, s.args()...) }

func (s *hdfsSite) status() report.Status {
	return balerJSON[report.Status](s.t, 0, s.args("status")...)
}

func (s *hdfsSite) await(reached func(report.Status) bool) (status report.Status) {
	s.t.Helper()
	await(s.t, "the sidecar's status", func() bool {
		status = s.status()
		return reached(status)
	})
	return status
}

func (s *hdfsSite) published(status report.Status) bool {
	return status.Rows == s.rows && status.Buffered == 0 && status.Corrections == 0 && status.Error == ""
}

func (s *hdfsSite) announced(status report.Status) bool {
	return s.published(status) && status.Unannounced == 0
}

// assertRows compares every row of a table with what was sent.
func (s *hdfsSite) assertRows(session *testcluster.Session, from string) {
	s.t.Helper()
	want, got := map[string]hdfsEvent{}, map[string]hdfsEvent{}
	for id, event := range s.events {
		want[fmt.Sprint(id)] = event
	}
	query := "SELECT event_id, hour, revenue FROM " + from
	rows, err := session.Try(query)
	if err != nil && strings.Contains(err.Error(), "End of File Exception between local host") {
		rows, err = session.Try(query) // Spark had kept its connection to a NameNode that has since been restarted
	}
	require.NoError(s.t, err)
	for _, row := range rows {
		got[row[0]] = hdfsEvent{row[1], row[2]}
	}
	assert.Equal(s.t, len(want), len(rows), "rows")
	assert.Equal(s.t, want, got)
}

// assertTable waits for the sidecar, and asks Spark by the table's name.
func (s *hdfsSite) assertTable() {
	s.t.Helper()
	s.await(s.announced)
	s.assertRows(s.metastore.Spark(), s.name)
}
