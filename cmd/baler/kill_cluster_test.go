//go:build cluster

package main

import (
	"fmt"
	"testing"

	"github.com/baler/baler/internal/testing/testcluster"
)

func onHDFS(t *testing.T) string {
	return fmt.Sprintf("landing: '%[1]s/landing', table: '%[1]s/table'", testcluster.Plain(t).TempDir())
}

func TestKilledAtRandomMomentsOnHDFS(t *testing.T) { besiege(t, 8, onHDFS(t)) }

func TestOneWriterToATableOnHDFS(t *testing.T) { contestTable(t, onHDFS(t)) }
