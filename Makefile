.PHONY: baler test race sweep sweep-iceberg sweep-s3 damage history tasks safeguards soak failover month idle trino bench bench-query dist cluster cluster-stop

baler:
	CGO_ENABLED=0 go build -trimpath ./cmd/baler

test:
	go test ./...

race:
	CGO_ENABLED=1 go test -race -short -timeout 1h ./...

# Every fault at every operation, where `make test` tries a sample: see docs/guarantees.md.
# On two cores, Hive folders take 10 to 30 minutes, and Iceberg 40 to 90.
BALER_SWEEP ?= all
sweep: WHICH = -skip '/^(iceberg|s3)'
sweep-s3: WHICH = -run '(EveryFault|APausedBaler)/^s3'
sweep-iceberg: WHICH = -run '(EveryFault|APausedBaler)/^iceberg'
sweep sweep-iceberg sweep-s3:
	BALER_SWEEP=$(BALER_SWEEP) go test -count 1 -timeout 6h -v $(WHICH) ./internal/testing/faults | \
		awk '!/^ *(=== |--- PASS)/ { print } /^ok/ { ok = 1 } END { exit !ok }'

# 60 stories of a damaged state, of which `make test` tries 36.
damage:
	BALER_SWEEP=all go test -count 1 -run AnyDamageAtAnyMoment ./internal/feed

# 10,000 random histories, 1,000 that follow plots, 3,000 in which drops are taken in during other work,
# 3,000 on Iceberg and 1,000 on S3. `make test` tries a sample.
history:
	BALER_HISTORIES=10000 go test -count 1 -timeout 2h -run OutlivesAnyHistory ./internal/testing/history
	BALER_SEED=1000000 BALER_HISTORIES=1000 go test -count 1 -run OutlivesAnyHistory ./internal/testing/history
	BALER_SEED=2000000 BALER_HISTORIES=3000 go test -count 1 -timeout 1h -run OutlivesAnyHistory ./internal/testing/history
	BALER_SEED=3000000 BALER_HISTORIES=3000 go test -count 1 -timeout 2h -run OutlivesAnyHistory ./internal/testing/history
	BALER_SEED=4000000 BALER_HISTORIES=1000 go test -count 1 -timeout 1h -run OutlivesAnyHistory ./internal/testing/history
	BALER_SEED=5000000 BALER_HISTORIES=2000 go test -count 1 -timeout 1h -run OutlivesAnyHistory ./internal/testing/history
	BALER_SEED=6000000 BALER_HISTORIES=1000 go test -count 1 -timeout 1h -run OutlivesAnyHistory ./internal/testing/history

# 3,000 random feeds, each replayed whole and in tasks. `make test` tries a sample.
tasks:
	BALER_FEEDS=3000 go test -count 1 -timeout 2h -run CutAnywhere ./internal/spread

# Takes each safeguard away in turn, and requires that one of 2,000 histories then breaks a promise.
safeguards:
	BALER_SAFEGUARDS=1000 go test -count 1 -timeout 2h -v -run RemovalOfEachSafeguard ./internal/testing/history

# 200 kills in each format on local disk and, after `make cluster`, as many on HDFS, in each catalog and on each object store.
BALER_SEED ?= $(shell date +%s)
soak:
	BALER_KILLS=200 BALER_SEED=$(BALER_SEED) go test -count 1 -timeout 1h -v -tags cluster -run KilledAtRandom ./cmd/baler

# Two sidecars under different host names, of which the holder is killed 20 times. It takes 25 minutes, and needs Linux.
failover:
	BALER_FAILOVERS=20 go test -count 1 -timeout 1h -v -run AStandbyTakesOver ./cmd/baler

# Simulated months of a sidecar, a backfill of 90 days, and a month of commits to an Iceberg table, one a minute.
month:
	BALER_MONTH=1 go test -count 1 -v -run AMonthOfTheSidecar ./internal/feed
	BALER_MONTH=1 go test -count 1 -v -run ManyDaysAreBackfilled ./cmd/baler
	BALER_MONTH=1 go test -count 1 -timeout 6h -v -run AMonthOfCommits ./internal/table/iceberg

# The requests of a sidecar that idles for a simulated day, on 90 days of drops in S3. It needs `make cluster`.
idle:
	BALER_IDLE=1 go test -count 1 -timeout 2h -v -run AnIdleSidecarOnS3 ./internal/feed

# Installs Trino, and tests both formats with it. It needs `make cluster`.
trino:
	testdata/cluster/iceberg/iceberg install-trino
	go test -count 1 -timeout 1h -v -tags cluster,trino -run Trino ./cmd/baler

# See docs/performance.md. BENCH names scenarios and flags, as in `make bench BENCH="-rounds 5 peers"`.
bench: baler
	python3 -m venv .cache/bench
	.cache/bench/bin/pip install -q -r internal/testing/bench/requirements.txt
	testdata/cluster/iceberg/iceberg install
	go run ./internal/testing/bench -python .cache/bench/bin/python $(BENCH)

# One query in Spark, over the drops and over the table: see docs/hdfs-and-hive.md. It needs `make cluster`.
bench-query: baler
	go test -tags cluster -run '^$$' -bench GroupBy -benchtime 3x -timeout 1h ./internal/testing/bench -baler $(CURDIR)/baler $(BENCH)

# Archives, and for Linux a .deb, in dist/. See deploy/README.md.
PLATFORMS = linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
dist:
	deploy/package $(PLATFORMS)

# Real HDFS, Hive and S3 servers on loopback, for `go test -tags cluster -p 1 ./...`.
cluster:
	testdata/cluster/cluster install
	testdata/cluster/cluster start

cluster-stop:
	testdata/cluster/cluster stop
