package feed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"runtime"
	"slices"
	"time"

	"github.com/baler/baler/buffer"
	"github.com/baler/baler/ingest"
	"github.com/baler/baler/internal/cleanup"
	"github.com/baler/baler/internal/proof"
	"github.com/baler/baler/internal/rejects"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/writer"
)

const (
	// proveAgain is how long a sidecar leaves a drop whose proof has failed.
	proveAgain = 6 * time.Hour
	// mostProvers bounds the memory of a proof on a large host.
	mostProvers = 4
)

// A clearance decides which drops may leave the landing area. The ledger only proposes them: each
// goes once its rows have been found in the table's files, and its rejects in their log.
type clearance struct {
	mender
	// needed has the sources and paths of the drops that some partition may yet have to read again.
	needed map[string]bool
	// retired counts, by path and by source, the copies whose partition was removed for good.
	retired map[string]int
	// homes has, by source and by path, the partitions that have a share of a drop.
	homes map[string][]schema.Hour
	// paths has, by source, the path under which a drop was read.
	paths map[string]string
	// unrecorded are the partitions that may lack rows without owing a drop.
	unrecorded, removed []schema.Hour
}

func (f *Feed) newClearance() *clearance {
	return &clearance{mender: f.mender(), needed: map[string]bool{}, retired: map[string]int{}, homes: map[string][]schema.Hour{}, paths: map[string]string{}}
}

// spent returns the drops that may go, or up to limit of them, and notes them in the table.
func (c *clearance) spent(ctx context.Context, limit int) (map[string]*buffer.Record, error) {
	candidates, err := c.candidates(ctx)
	if err != nil || len(candidates) == 0 {
		return nil, err
	}
	var claims []proof.Claim
	for _, drop := range slices.Sorted(maps.Keys(candidates)) {
		if source := string(candidates[drop].Source()); !c.needed[drop] && !c.needed[source] && !c.needed[c.paths[source]] && len(claims) != limit {
			claims = append(claims, proof.Claim{Path: drop, Homes: c.homes[source]})
		}
	}
	spent, err := c.prove(ctx, claims, candidates)
	if err != nil || len(spent) == 0 {
		return nil, err
	}
	var landed []schema.Range
	var homes []schema.Hour
	renamed := map[string]string{}
	for drop, record := range spent {
		if first := c.paths[string(record.Source())]; first != drop && first != "" && c.cfg.Input.AfterPublish == "move" {
			renamed[first], homes = drop, append(homes, c.homes[first]...)
		}
		for _, p := range record.Partitions {
			landed = append(landed, schema.Range{From: p, To: p + c.def().Layout().Step() - 1})
		}
	}
	if err := c.buffer.Holdings().NoteRenamed(renamed, homes); err != nil {
		return nil, err
	}
	// A baler that has lost the table meanwhile cannot vouch for it.
	return spent, cmp.Or(c.stock.record(), cleanup.Note(c.tableFS, c.table, landed), c.table.Renew())
}

// candidates returns the drops of which nothing is buffered, once the partitions around them have
// been compared and mended.
func (c *clearance) candidates(ctx context.Context) (map[string]*buffer.Record, error) {
	now := c.env.Now()
	maps.DeleteFunc(c.unproven, func(_ string, at time.Time) bool { return now.Sub(at).Abs() >= proveAgain || c.written != nil })
	c.stock.forget()
	for {
		finished, err := c.buffer.Finished(now.Add(-c.cfg.Input.Retain.Duration))
		maps.DeleteFunc(finished, func(_ string, r *buffer.Record) bool { return !c.unproven[r.Content].IsZero() })
		if err != nil || len(finished) == 0 {
			return nil, err
		}
		windows, differed := map[schema.Range]bool{}, false
		for _, record := range finished {
			for _, p := range slices.Concat(record.Partitions, record.Original) {
				windows[c.def().Around(p)] = true
			}
		}
		ordered := slices.SortedFunc(maps.Keys(windows), func(a, b schema.Range) int { return cmp.Compare(a.From, b.From) })
		for _, window := range ordered {
			found, err := c.stock.compare(window)
			if differed = differed || found; err != nil {
				return nil, err
			}
		}
		if err := c.mend(ctx); err != nil {
			return nil, err
		}
		if !differed {
			return finished, c.survey(ordered)
		}
	}
}

// survey notes what the partitions in some windows, which are in order, say of their drops.
func (c *clearance) survey(windows []schema.Range) error {
	next := schema.Always.From
	for _, window := range windows {
		partitions, err := c.buffer.Partitions(schema.Range{From: max(next, window.From), To: window.To})
		for i := 0; err == nil && i < len(partitions); i++ {
			err = c.surveyPartition(partitions[i])
		}
		if next = max(next, window.To+1); err != nil {
			return err
		}
	}
	return nil
}

// surveyPartition holds a drop that is not settled here, and every later one: were the first read
// again, it could overrule the others on a tie.
func (c *clearance) surveyPartition(p *buffer.Partition) error {
	h, err := c.buffer.Holdings().Of(p.Hour)
	if err != nil {
		return err
	}
	held := p.Blocked.Cause() != ""
	if h.Removed {
		revivable, err := c.revivable([]schema.Hour{p.Hour})
		if held, c.removed = len(revivable) > 0, append(c.removed, p.Hour); err != nil {
			return err
		}
	} else if h.Unrecorded {
		c.unrecorded = append(c.unrecorded, p.Hour)
	}
	if p.Loss.Size() > 0 && c.every(warnAgain, "hold drops") {
		c.log.Warn("a partition has lost events, so its drops stay until those are restored or accepted", "partition", c.def().Layout().Dir(p.Hour))
	}
	for _, s := range h.Shares {
		if held = held || !h.Removed && (s.Waiting > 0 || s.InDebt() && !s.Accepted); held {
			c.needed[s.Source], c.needed[s.Path], c.needed[""] = true, true, false
		} else if h.Removed {
			c.retired[s.Source] += s.Copies()
		}
		c.homes[s.Source], c.homes[s.Path] = append(c.homes[s.Source], p.Hour), append(c.homes[s.Path], p.Hour)
		c.paths[s.Source] = s.Path
	}
	return nil
}

// prove returns the drops whose claims hold.
func (c *clearance) prove(ctx context.Context, claims []proof.Claim, records map[string]*buffer.Record) (map[string]*buffer.Record, error) {
	if len(claims) == 0 {
		return nil, nil
	}
	result, err := proof.Prove(ctx, proof.Options{
		Landing: c.landing, Table: proof.Table{FS: c.tableFS, Def: c.def()}, Input: c.cfg.Input, TempDir: c.state.dir,
		Workers: cmp.Or(c.env.Readers, min(runtime.GOMAXPROCS(0), mostProvers)),
	}, claims)
	if err != nil {
		return nil, err
	}
	for _, file := range result.Damaged {
		damage := &writer.DamagedError{Name: path.Join(c.def().Layout().Dir(file.Partition), file.Name), Cause: file.Cause}
		if err = c.stock.files.setAsideIfDamaged(file.Partition, damage); !errors.Is(err, errTableChanged) {
			return nil, err
		}
	}
	if err != nil {
		delete(c.tasks, "clean up")
		return nil, err
	}
	proven := map[string]*buffer.Record{}
	var again []*rereading
	for _, claim := range claims {
		record, verdict := records[claim.Path], result.Verdicts[claim.Path]
		verdict.MissingRows = max(0, verdict.MissingRows-c.retired[string(record.Source())])
		switch {
		case errors.Is(verdict.Err, fs.ErrNotExist) || verdict.Proven() && verdict.Content == record.Content:
			proven[claim.Path] = record
		case errors.Is(verdict.Err, storage.ErrStillOpen) || verdict.Err == nil && verdict.Content != record.Content: // it will be read again
		case verdict.Err != nil && !isA[*ingest.DropError](verdict.Err) && !isA[*ingest.NewColumnsError](verdict.Err):
			c.setbacks.drops = cmp.Or(c.setbacks.drops, fmt.Errorf("prove %s: %w", claim.Path, verdict.Err))
		case slices.ContainsFunc(result.Skipped, isFailure):
			c.setbacks.drops = cmp.Or(c.setbacks.drops, fmt.Errorf("prove %s: %w", claim.Path, errors.Join(result.Skipped...)))
		default:
			again = append(again, c.refute(claim.Path, record, verdict)...)
		}
	}
	if _, err := c.readAgain(ctx, again); err != nil || len(again) == 0 {
		return proven, err
	}
	return proven, c.publishReread(ctx, c.near(c.unrecorded))
}

// isFailure tells what may pass from what a proof will always have to do without.
func isFailure(skipped error) bool {
	return !errors.Is(skipped, rejects.ErrDamaged) && !errors.Is(skipped, writer.ErrForeign)
}

// refute keeps a drop of which the table lacks something, and returns the reading that may supply it.
// Rows are supplied only where the table has no record of its drops. Elsewhere their lack is a sign
// that the settings have changed, and they could stand twice.
func (c *clearance) refute(drop string, record *buffer.Record, verdict proof.Verdict) []*rereading {
	supplies := verdict.MissingRows > 0 && (!record.Repeat || len(c.homes[string(record.Source())]) > 0) &&
		slices.ContainsFunc(record.Partitions, c.near(c.unrecorded)) && !slices.ContainsFunc(record.Partitions, c.near(c.removed))
	c.unproven[record.Content] = c.env.Now()
	c.log.Warn("a drop stays, since the table lacks some of it; `baler verify` says more", "drop", drop,
		"rows", verdict.MissingRows, "rejects", verdict.MissingRejects, "cause", verdict.Err)
	if !supplies && verdict.MissingRejects == 0 {
		return nil
	}
	return []*rereading{{foundDrop: wholeDrop(drop, record), rejectsOnly: !supplies}}
}
