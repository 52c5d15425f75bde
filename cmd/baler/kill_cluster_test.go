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

func TestKilledAtRandomMomentsOnIcebergOnHDFS(t *testing.T) {
	besiege(t, 6, onHDFS(t), "format: iceberg")
}

func TestKilledAtRandomMomentsInARESTCatalog(t *testing.T) { besiege(t, 6, inRESTCatalog(t).keys()) }

func TestKilledAtRandomMomentsInAMetastore(t *testing.T) {
	besiege(t, 6, inMetastore(testcluster.Hive(t, testcluster.Hive4)).keys())
}

func TestOneWriterToATableOnHDFS(t *testing.T) { contestTable(t, onHDFS(t)) }
