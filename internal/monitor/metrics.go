package monitor

import (
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// A collector makes the metrics at each scrape.
type collector struct{ *Monitor }

// Describe describes nothing, since the settings decide which metrics there are.
func (collector) Describe(chan<- *prometheus.Desc) {}

// Collect sends every feed's metrics.
func (c collector) Collect(out chan<- prometheus.Metric) {
	calls := c.calls.all()
	for _, w := range c.watched() {
		s := scrape{c.facts(w), w, out}
		s.accounts()
		s.state()
		s.alerts()
		s.storage(calls)
	}
}

// A scrape sends the metrics of one feed.
type scrape struct {
	*facts
	watch *watch
	out   chan<- prometheus.Metric
}

// send takes labels as names and values in turn. A name that ends in _total is a counter's.
func (s scrape) send(name, help string, value float64, labels ...string) {
	kind := prometheus.GaugeValue
	if strings.HasSuffix(name, "_total") {
		kind = prometheus.CounterValue
	}
	names, values := []string{"feed"}, []string{strings.ToValidUTF8(s.cfg.Name, "?")}
	for i := 0; i < len(labels) && labels[i] != ""; i += 2 {
		names, values = append(names, labels[i]), append(values, strings.ToValidUTF8(labels[i+1], "?"))
	}
	s.out <- prometheus.MustNewConstMetric(prometheus.NewDesc("baler_"+name, help, names, nil), kind, value, values...)
}

// A counter follows an account, but never down: Prometheus would take a retried reject for a
// restart, and all the others for new.
type counter struct{ last, total int64 }

func (s scrape) rising(key string, account int64) float64 {
	s.watch.mu.Lock()
	defer s.watch.mu.Unlock()
	if s.watch.counters[key] == nil {
		s.watch.counters[key] = new(counter)
	}
	c := s.watch.counters[key]
	c.last, c.total = account, c.total+max(account-c.last, 0)
	return float64(c.total)
}

func (s scrape) accounts() {
	c := s.Status.Counts
	for outcome, n := range map[string]int64{"read": c.Drops, "repeated": c.RepeatedDrops} {
		s.send("drops_total", "Drops that were read, and those whose content had been read before.", s.rising(outcome, n), "outcome", outcome)
	}
	for outcome, n := range map[string]int64{"published": c.Published, "duplicate": c.Duplicates, "rejected": c.Rejects, "retired": c.Retired} {
		s.send("rows_total", "Rows by what became of them.", s.rising(outcome, n), "outcome", outcome)
	}
	s.send("read_bytes_total", "Size of the drops that were read.", s.rising("bytes", c.Bytes))
	s.send("duplicate_ratio", "Share of duplicates among all the rows that the state has read.", s.Status.DuplicateShare)
	s.send("drops_lacking_columns_total", "Drops that lacked a column of the table.", float64(s.Status.Drift.Missing))
}

func (s scrape) state() {
	status := &s.Status
	s.send("standby", "1 while the feed waits for another baler to give up the table.", map[bool]float64{true: 1}[s.Standby])
	s.send("buffered_rows", "Rows that wait for a flush.", float64(status.Buffered))
	s.send("waiting_corrections", "Retries that wait to be applied.", float64(status.Corrections))
	s.send("buffer_bytes", "Disk taken by buffered rows.", float64(status.BufferBytes))
	s.send("index_bytes", "Disk taken by the ledger and the seen-index.", float64(status.IndexBytes))
	s.send("table_partitions", "Partitions that have files.", float64(status.Partitions))
	s.send("table_files", "Published files.", float64(status.Files.Count))
	s.send("table_bytes", "Size of all published files.", float64(status.Files.Bytes))
	for file, bytes := range map[string]int64{"smallest": status.Files.Smallest, "median": status.Files.Median, "largest": status.Files.Largest} {
		s.send("file_size_bytes", "Size of the smallest, the median and the largest published file.", float64(bytes), "file", file)
	}
	s.moment("last_success", "When a pass last ended without an error.", status.LastSuccess)
	s.moment("last_published", "When this process last published a file.", status.LastPublished)
	if status.CompleteThrough != nil {
		s.moment("complete_until", "End of the last hour for which all that has landed is published.", (*status.CompleteThrough + 1).In(s.now.Location()))
	}
}

func (s scrape) moment(name, help string, at time.Time) {
	if !at.IsZero() {
		s.send(name+"_timestamp_seconds", help, float64(at.Unix()))
	}
}

func (s scrape) alerts() {
	for _, r := range s.readings() {
		if r.rule.help != "" { // otherwise it shares another rule's measure
			s.send(r.rule.metric, r.rule.help, r.Value, r.rule.label, r.Of)
		}
		if r.Limit != nil {
			s.send(r.rule.limit, "Limit of the alert "+r.Name+".", *r.Limit, r.rule.label, r.Of)
		}
	}
}

func (s scrape) storage(calls map[call]callCount) {
	areas := map[string]string{s.cfg.Landing: "landing", s.cfg.Table: "table", s.watch.feed.Dir(): "state"}
	for c, n := range calls {
		if area := areas[c.location]; area != "" {
			s.send("storage_calls_total", "Calls on storage.", n.made, "area", area, "op", c.op)
			s.send("storage_errors_total", "Calls on storage that failed.", n.failed, "area", area, "op", c.op)
		}
	}
}
