package feed

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/holdings"
	"github.com/baler/baler/internal/schema"
)

// sameMeaning reports whether two definitions make the same rows of the same drops, but for columns
// that one of them has gained.
func sameMeaning(a, b *schema.Table) bool {
	return (a.Extends(b) || b.Extends(a)) && a.OrderBy == b.OrderBy && a.KeepFirst == b.KeepFirst && a.Window == b.Window && a.Timezone == b.Timezone
}

// expectLoss sees to it that the partitions of a table that has gone are not taken for removed ones.
func (f *Feed) expectLoss() error {
	partitions, err := f.buffer.Partitions(schema.Always)
	var days []schema.Hour
	for _, p := range partitions {
		days = append(days, p.Hour.Day())
	}
	if len(days) > 0 {
		f.log.Warn("the table is gone; restoring it from the drops", "table", f.tableFS.String())
	}
	if b, _ := readBinding(f.state.dir); err == nil && b.Location != "" {
		b.Vanished = time.Now()
		err = b.save(f.state.dir, b.Location)
	}
	return cmp.Or(err, f.buffer.Holdings().Outdate(slices.Compact(days)))
}

// requireDropsToStartOver refuses a new table in place of one that has gone, if that would hide a
// loss: the state forgets the old table, and reads only the drops in the landing area.
func (f *Feed) requireDropsToStartOver() error {
	partitions, err := f.buffer.Partitions(schema.Always)
	var shares []*holdings.Share
	for i := 0; err == nil && i < len(partitions); i++ {
		var h *holdings.Holding
		if h, err = f.buffer.Holdings().Of(partitions[i].Hour); err == nil && !h.Removed {
			shares = append(shares, slices.DeleteFunc(h.Shares, func(s *holdings.Share) bool { return s.Accepted || !s.Applied && !s.InDebt() })...)
		}
	}
	if err != nil || len(shares) == 0 {
		return err
	}
	finder, err := newDropFinder(f.landingFS, f.buffer, shares)
	for i := 0; err == nil && i < len(shares); i++ {
		var found *foundDrop
		if found, err = finder.find(shares[i].Reading); err == nil && found == nil {
			return &config.Error{Problem: fmt.Sprintf("the table %s is gone, and so are some of its drops. The feed's settings would start another: "+
				"put the table or the old settings back or, to give its events up, remove the state %s", f.tableFS, f.state.dir)}
		}
	}
	return err
}
