package buffer

import (
	"time"

	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/schema"
)

// A Backlog is what waits for one partition.
type Backlog struct {
	Partition schema.Hour `json:"partition"`
	// Unrouted rows landed here. They are taken for new events until routing shows otherwise.
	Unrouted int `json:"unrouted"`
	New      int `json:"new"`
	Retries  int `json:"retries"`
	// Bytes is the spooled size of the unrouted and new rows.
	Bytes int64 `json:"bytes"`
	// Oldest and Latest are when the first and the last of those arrived.
	Oldest time.Time `json:"oldest,omitzero"`
	Latest time.Time `json:"latest,omitzero"`
	// OldestRetry is when the retries began to wait.
	OldestRetry time.Time `json:"oldest_retry,omitzero"`
}

func (t *txn) backlog(p schema.Hour) *Backlog {
	if t.backlogs[p] == nil {
		t.backlogs[p] = &Backlog{Partition: p}
		t.get(backlogBucket, hourKey(p), t.backlogs[p])
	}
	return t.backlogs[p]
}

// tally enters a segment in the backlogs and the accounts, or with sign -1 takes it out.
func (t *txn) tally(s *segment, sign int) {
	if s.Stage == parked {
		return
	}
	if s.Stage == newEvents || s.Stage == unrouted && !s.Counted {
		t.header.Counts.Buffered += int64(sign * s.Live.count())
	}
	if s.Stage == retries {
		b := t.backlog(s.Home)
		b.Retries += sign * s.Live.count()
		if b.OldestRetry.IsZero() {
			b.OldestRetry = s.Arrived
		}
		return
	}
	for p, rows := range s.Landed {
		b := t.backlog(p)
		if s.Stage == unrouted {
			b.Unrouted += sign * rows
		} else {
			b.New += sign * rows
		}
		b.Bytes += int64(sign * (s.Data.Length * rows / s.Rows))
		if sign > 0 && b.Oldest.IsZero() {
			b.Oldest = s.Arrived
		}
		if sign > 0 && (s.Stage == unrouted || b.Latest.IsZero()) {
			b.Latest = s.Arrived
		}
	}
}

func (t *txn) storeBacklogs() {
	for p, b := range t.backlogs {
		if b.Rows() == 0 {
			b.Oldest, b.Latest = time.Time{}, time.Time{}
		}
		if b.Retries == 0 {
			b.OldestRetry = time.Time{}
		}
		if b.Rows()+b.Retries == 0 {
			t.delete(backlogBucket, hourKey(p))
		} else {
			t.put(backlogBucket, hourKey(p), b)
		}
	}
}

// Backlogs returns every partition that rows wait for, in order.
func (b *Buffer) Backlogs() (backlogs []Backlog, err error) { return b.forever().Backlogs() }

// Sizes returns the bytes on disk of the buffered rows, and of the ledger and the index together.
func (b *Buffer) Sizes() (rows, index int64, err error) {
	err = b.view(func(t *txn) {
		for _, size := range t.spoolSizes() {
			rows += size
		}
		index = t.tx.Size()
	})
	return rows, index, err
}

// Rows counts the rows that are, or may be, unpublished events.
func (b Backlog) Rows() int { return b.Unrouted + b.New }

// Full reports whether the rows would fill a file, given what a row lately took in one, or 0.
func (b Backlog) Full(flush config.Flush, rowBytes float64) bool {
	if rowBytes == 0 {
		return b.Bytes/2 >= int64(flush.Size)
	}
	return float64(b.Rows())*rowBytes >= float64(flush.Size)
}

// Overdue reports whether the rows have waited long enough. A clock that was set back ends a wait
// early, and never prolongs it without bound.
func (b Backlog) Overdue(flush config.Flush, layout schema.Layout, now time.Time) bool {
	over := !now.Before(layout.End(b.Partition)) && now.Sub(b.Latest).Abs() >= flush.Grace.Duration
	return b.Rows() > 0 && (over || now.Sub(b.Oldest).Abs() >= flush.MaxAge.Duration)
}

// CorrectionsDue reports whether a time for corrections has passed since the retries began to
// wait. Those times are on the feed's wall calendar, and so the same for every partition.
func (b Backlog) CorrectionsDue(flush config.Flush, layout schema.Layout, now time.Time) bool {
	round := func(t time.Time) time.Time {
		_, offset := t.In(layout.Zone).Zone()
		return t.Add(time.Duration(offset)*time.Second - flush.CorrectAt.Duration).Truncate(flush.CorrectEvery.Duration)
	}
	return b.Retries > 0 && (flush.CorrectEvery.Duration == 0 || !round(now).Equal(round(b.OldestRetry)))
}
