package propose

import (
	"fmt"
	"math/bits"
	"slices"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/baler/baler/ingest"
	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/schema"
)

func isUndated(drop ingest.Drop) bool { return !drop.Dated }

// choosePartitioning takes hours where an hour would fill a third of a file.
func (p *proposer) choosePartitioning(s *sample) {
	feed, err := p.feed()
	if err != nil {
		return // the caller reports it
	}
	hourly := config.Size(p.rowsPerHour(s) * s.rowBytes())
	if hourly >= feed.Flush.Size/3 {
		p.set("partition_by", "dt,hour", fmt.Sprintf("an hour makes about %s of Parquet", hourly))
	} else {
		p.set("partition_by", "dt", fmt.Sprintf("an hour makes about %s of Parquet, too little for a file of its own", hourly))
	}
}

// rowsPerHour goes by the sizes of the dated drops, or else by the times in the sample.
func (p *proposer) rowsPerHour(s *sample) float64 {
	var stored int64
	hours := map[schema.Hour]bool{}
	for _, drop := range slices.DeleteFunc(slices.Clone(p.drops), isUndated) {
		stored += drop.Size
		for hour := drop.Period.From; hour <= drop.Period.To; hour++ {
			hours[hour] = true
		}
	}
	if stored > 0 {
		return float64(stored) / float64(len(hours)) * float64(s.read) / float64(max(s.stored, 1))
	}
	span := s.span()
	if !s.full && s.drops == len(p.drops) {
		span = max(span, time.Hour) // that is all there is
	}
	return float64(s.read) / max(span, time.Second).Hours()
}

// span is the time that the rows cover. It is twice that of their middle half, so that stray times do not count.
func (s *sample) span() time.Duration {
	clock := s.table.Columns.Index(s.table.PartitionFrom)
	if clock < 0 {
		clock = s.table.Columns.Index(s.table.OrderBy)
	}
	if clock < 0 || s.Rows == 0 || s.table.Columns[clock].Type.Kind != schema.Timestamp {
		return 24 * time.Hour
	}
	kind, times := s.table.Columns[clock].Type, s.values(clock, s.Rows)
	slices.SortFunc(times, kind.Compare)
	return 2 * kind.Time(times[len(times)*3/4]).Sub(kind.Time(times[len(times)/4]))
}

// rowBytes estimates what a row takes in Parquet: each column compressed, or as codes if it has few values.
func (s *sample) rowBytes() float64 {
	total := 0
	for i := range s.table.Columns {
		values, distinct, size := s.values(i, s.Rows), map[string]bool{}, 0
		for _, v := range values {
			if !distinct[string(v)] {
				distinct[string(v)], size = true, size+len(v)
			}
		}
		total += min(len(s2.EncodeSnappy(nil, slices.Concat(values...))), size+len(values)*bits.Len(uint(len(distinct)))/8)
	}
	return float64(total) / float64(max(s.Rows, 1))
}
