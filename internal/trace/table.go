package trace

import (
	"context"
	"slices"

	"github.com/baler/baler/internal/holdings"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/table"
	"github.com/baler/baler/internal/tombstones"
)

// searchTable finds the keys' homes. It takes in what other writers have committed, though baler may
// not have seen it yet.
func (s *search) searchTable(ctx context.Context, view table.View) error {
	amendments, err := view.Amendments(ctx)
	if err != nil {
		return err
	}
	if amendments != nil {
		view = amendments.After
	}
	if err := s.findHomes(ctx, view, "reading the table", s.reach, schema.Never); err != nil {
		return err
	}
	// A copy near a home that was found may belong to another event, whose home is further out.
	s.landed = s.reach
	for _, f := range s.wanted {
		for _, h := range f.homes {
			s.landed = schema.Range{From: min(s.landed.From, h.window.From), To: max(s.landed.To, h.window.To)}
		}
	}
	if s.reach == schema.Always {
		return nil
	}
	return s.findHomes(ctx, view, "reading the keys around the range", s.def.Layout().Widened(s.landed, s.window), s.reach)
}

func (s *search) findHomes(ctx context.Context, view table.View, stage string, within, except schema.Range) error {
	partitions, err := table.ListPartitions(ctx, view, within)
	if err != nil {
		return err
	}
	partitions = slices.DeleteFunc(partitions, except.Has)
	err = s.inParallel(ctx, stage, len(partitions), func(ctx context.Context, _, i int) error {
		if err := s.searchPartition(ctx, view, partitions[i]); err != nil {
			s.skip("the partition "+s.def.Layout().Dir(partitions[i]), err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return s.searchDeleted(ctx, view, within)
}

// A fileSearch is the outcome of searching one version of a file.
type fileSearch struct {
	homes []*home
	err   error
}

// searchPartition keeps the partition as it was at one instant, however often a sidecar has replaced its files meanwhile.
func (s *search) searchPartition(ctx context.Context, view table.View, p schema.Hour) error {
	searched := map[schema.File]fileSearch{}
	listing, err := table.UntilStable(ctx, func() (table.Listing, error) { return view.List(ctx, p) }, func(listing table.Listing) error {
		for _, file := range listing.Files {
			if result, known := searched[file]; !known || result.err != nil {
				result.homes, result.err = s.searchFile(ctx, view, p, file.Name)
				searched[file] = result
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, file := range listing.Files {
		if err := searched[file].err; err != nil {
			s.skip("a file of the table", err)
		}
		s.addHomes(view.Records(ctx), searched[file].homes...)
	}
	if listing.Foreign != "" {
		s.skip("a part of "+s.def.Layout().Dir(p), listing.Foreign)
	}
	return nil
}

var removals = map[schema.Removal]Outcome{schema.ByAnotherWriter: Deleted, schema.Erased: Erased, schema.Retired: Retired}

// searchDeleted finds the homes from which a key was deleted, erased or retired, and that have no row of it.
func (s *search) searchDeleted(ctx context.Context, view table.View, within schema.Range) error {
	stones, err := tombstones.Read(view.Records(ctx))
	if err != nil {
		return err
	}
	if stones.RetiredBefore > schema.Always.From {
		s.report.RetiredBefore = &stones.RetiredBefore
	}
	for deleted, err := range stones.Events(ctx, view, within) {
		if err != nil {
			return err
		}
		there := func(h *home) bool { return h.partition == deleted.Partition }
		for _, key := range deleted.Keys {
			if f := s.wanted[key]; f != nil && !slices.ContainsFunc(f.homes, there) {
				s.addHomes(view.Records(ctx), &home{of: f, outcome: removals[deleted.Why], partition: deleted.Partition})
				f.joinLastHomes()
			}
		}
	}
	return nil
}

// addHomes gives the homes of one partition the widest window by which its copies have found it, since
// a replay may have used a wider one than the feed's.
func (s *search) addHomes(records storage.FS, homes ...*home) {
	if len(homes) == 0 {
		return
	}
	p, window := homes[0].partition, s.window
	day, err := holdings.Read(records, p.Day())
	if err != nil {
		s.skip("the record of "+p.Date(), err)
	}
	for _, holding := range []*holdings.Holding{day.Recorded[p], day.Planned[p]} {
		for i := 0; holding != nil && i < len(holding.Shares); i++ {
			window = max(window, holding.Shares[i].Window)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, h := range homes {
		h.window = s.def.Layout().Widened(schema.Range{From: p, To: p}, window)
		h.of.homes = append(h.of.homes, h)
	}
}
