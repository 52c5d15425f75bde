.PHONY: baler test bench cluster cluster-stop

baler:
	CGO_ENABLED=0 go build -trimpath ./cmd/baler

test:
	go test ./...

# See docs/performance.md. BENCH names scenarios and flags, as in `make bench BENCH="-rounds 5 peers"`.
bench: baler
	python3 -m venv .cache/bench
	.cache/bench/bin/pip install -q -r internal/bench/requirements.txt
	go run ./internal/bench -python .cache/bench/bin/python $(BENCH)

# Real HDFS and Hive servers on loopback, for `go test -tags cluster -p 1 ./...`.
cluster:
	testdata/cluster/cluster install
	testdata/cluster/cluster start

cluster-stop:
	testdata/cluster/cluster stop
