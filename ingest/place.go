package ingest

import (
	"github.com/baler/baler/internal/schema"
)

const maxPartitions = 1000

var noTime = &flaw{"no value", "it decides the row's partition"}

// A placer finds the hour in which each row of a drop lands.
type placer struct {
	layout schema.Layout
	period schema.Range
	// clock is the column that gives the hour, if any. Unless it is binding, it only chooses
	// among the hours of the period.
	clock   *column
	binding bool
	touched map[schema.Hour]bool
	last    schema.Hour
}

func (r *Reader) newPlacer(drop Drop) placer {
	p := placer{layout: r.table.Layout(), period: drop.Period, touched: map[schema.Hour]bool{}}
	p.binding = r.table.PartitionFrom != "" || !drop.Dated
	if r.table.PartitionFrom != "" {
		p.clock = r.byName[r.table.PartitionFrom]
	} else if c := r.orderBy; c != nil && c.isTime() && (p.binding || drop.Period.From != drop.Period.To) {
		p.clock = c
	}
	return p
}

// place returns the hour of the row that is being appended, unless that has a flaw already.
func (r *Reader) place(why *flaw) (schema.Hour, *flaw) {
	if why != nil || r.clock == nil {
		return r.period.From, why
	}
	if r.clock.vector.Null(r.rows.Rows) {
		if r.binding {
			return 0, &flaw{r.clock.Name + ": " + noTime.cause, noTime.advice}
		}
		return r.period.From, nil
	}
	instant := r.clock.Type.Time(r.clock.vector.Value(r.rows.Rows))
	if r.clock.Type.Kind == schema.Timestamp {
		instant = instant.In(r.layout.Zone)
	}
	switch hour := schema.HourOf(instant); {
	case r.binding && !schema.Always.Has(hour):
		return 0, r.clock.blame(yearOutOfRange, []byte(instant.String()))
	case r.binding || r.period.Has(hour):
		return hour, nil
	}
	return r.period.From, nil
}

// touch refuses a drop whose rows have no hour, or too many partitions.
func (p *placer) touch(hour schema.Hour) error {
	partition := p.layout.Partition(hour)
	if partition == p.last && len(p.touched) > 0 {
		return nil
	}
	if p.binding && p.clock == nil {
		return refuse("no partition", "the drop is outside dt= folders, and dedup.order_by is not a timestamp; "+
			"move it into dt=YYYY-MM-DD/hour=HH, or set partition_from")
	}
	if p.last, p.touched[partition] = partition, true; len(p.touched) > maxPartitions {
		return refuse("too many partitions", "by %s, the rows fall in more than the limit of %d; "+
			"split the drop, or set partition_by: [dt]", p.clock.Name, maxPartitions)
	}
	return nil
}
