package testcluster

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// Null stands for NULL in rows, whose other values are as the engine casts them to text.
const Null = `\N`

// A Session runs SQL in Spark or DuckDB. What SET changes lasts until the test ends.
type Session struct {
	t       testing.TB
	queries *json.Encoder
	replies *json.Decoder
}

// Spark opens a session on Hive2 or Hive4, in UTC and as a superuser. Each metastore has one Spark,
// which starts at first use and stops with the cluster.
func (m *Metastore) Spark() *Session {
	m.t.Helper()
	runHive(m.t, "", "spark", m.Name)
	conn, err := net.Dial("unix", filepath.Join(Dir(), "hive", "spark-"+m.Name, "socket"))
	require.NoError(m.t, err)
	m.t.Cleanup(func() { _ = conn.Close() })
	return newSession(m.t, conn, conn)
}

// DuckDB opens a session in a DuckDB of the test's own. It needs no server.
func DuckDB(t testing.TB) *Session {
	t.Helper()
	command := hiveCommand(t, "duckdb")
	in, err := command.StdinPipe()
	require.NoError(t, err)
	out, err := command.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, command.Start())
	t.Cleanup(func() { require.NoError(t, errors.Join(in.Close(), command.Wait())) })
	return newSession(t, in, out)
}

func newSession(t testing.TB, in io.Writer, out io.Reader) *Session {
	return &Session{t, json.NewEncoder(in), json.NewDecoder(out)}
}

// SQL formats a statement as fmt.Sprintf does, and returns its rows. It must succeed.
func (s *Session) SQL(format string, args ...any) [][]string {
	s.t.Helper()
	statement := fmt.Sprintf(format, args...)
	rows, err := s.Try(statement)
	require.NoError(s.t, err, statement)
	return rows
}

// Value is SQL for a query with one row and one column.
func (s *Session) Value(format string, args ...any) string {
	s.t.Helper()
	rows := s.SQL(format, args...)
	require.Len(s.t, rows, 1)
	require.Len(s.t, rows[0], 1)
	return rows[0][0]
}

// Try runs a statement that may fail.
func (s *Session) Try(statement string) ([][]string, error) {
	s.t.Helper()
	var reply struct {
		Rows  [][]*string
		Error *string
	}
	require.NoError(s.t, s.queries.Encode(statement))
	require.NoError(s.t, s.replies.Decode(&reply))
	if reply.Error != nil {
		return nil, errors.New(*reply.Error)
	}
	rows := make([][]string, len(reply.Rows))
	for i, row := range reply.Rows {
		for _, value := range row {
			if value == nil {
				value = new(Null)
			}
			rows[i] = append(rows[i], *value)
		}
	}
	return rows, nil
}
