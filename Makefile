.PHONY: cluster cluster-stop

# Real HDFS and Hive servers on loopback, for `go test -tags cluster -p 1 ./...`.
cluster:
	testdata/cluster/cluster install
	testdata/cluster/cluster start

cluster-stop:
	testdata/cluster/cluster stop
