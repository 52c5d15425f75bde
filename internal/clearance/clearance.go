package clearance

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
	"github.com/baler/baler/internal/mend"
	"github.com/baler/baler/internal/parquet"
	"github.com/baler/baler/internal/proof"
	"github.com/baler/baler/internal/rejects"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/stage"
	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/table"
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
	*Sweeper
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

func newClearance(s *Sweeper) *clearance {
	return &clearance{Sweeper: s, needed: map[string]bool{}, retired: map[string]int{}, homes: map[string][]schema.Hour{}, paths: map[string]string{}}
}

func (c *clearance) def() *schema.Table { return c.Inventory.Table.Def() }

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
		if first := c.paths[string(record.Source())]; first != drop && first != "" && c.Config.Input.AfterPublish == "move" {
			renamed[first], homes = drop, append(homes, c.homes[first]...)
		}
		for _, p := range record.Partitions {
			landed = append(landed, schema.Range{From: p, To: p + c.def().Layout().Step() - 1})
		}
	}
	if err := c.Inventory.Buffer.Holdings().NoteRenamed(renamed, homes); err != nil {
		return nil, err
	}
	// A baler that has lost the table meanwhile cannot vouch for it.
	return spent, cmp.Or(c.Inventory.Record(ctx), cleanup.Note(ctx, c.Inventory.Table, landed), c.Inventory.Table.Renew(ctx))
}

// candidates returns the drops of which nothing is buffered, once the partitions around them have
// been compared and mended.
func (c *clearance) candidates(ctx context.Context) (map[string]*buffer.Record, error) {
	now := c.Now()
	maps.DeleteFunc(c.Unproven, func(_ string, at time.Time) bool { return now.Sub(at).Abs() >= proveAgain })
	c.Inventory.Forget()
	for {
		finished, err := c.Inventory.Buffer.Finished(now.Add(-c.Config.Input.Retain.Duration))
		maps.DeleteFunc(finished, func(_ string, r *buffer.Record) bool { return !c.Unproven[r.Content].IsZero() })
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
			found, err := c.Inventory.Compare(ctx, window)
			if differed = differed || found; err != nil {
				return nil, err
			}
		}
		if err := c.Mender.Mend(ctx); err != nil {
			return nil, err
		}
		if !differed {
			return finished, c.survey(ctx, ordered)
		}
	}
}

// survey notes what the partitions in some windows, which are in order, say of their drops.
func (c *clearance) survey(ctx context.Context, windows []schema.Range) error {
	next := schema.Always.From
	for _, window := range windows {
		partitions, err := c.Inventory.Buffer.Partitions(schema.Range{From: max(next, window.From), To: window.To})
		for i := 0; err == nil && i < len(partitions); i++ {
			err = c.surveyPartition(ctx, partitions[i])
		}
		if next = max(next, window.To+1); err != nil {
			return err
		}
	}
	return nil
}

// surveyPartition holds a drop that is not settled here, and every later one: were the first read
// again, it could overrule the others on a tie.
func (c *clearance) surveyPartition(ctx context.Context, p *buffer.Partition) error {
	h, err := c.Inventory.Buffer.Holdings().Of(p.Hour)
	if err != nil {
		return err
	}
	held := p.Blocked.Cause() != ""
	if h.Removed {
		revivable, err := c.Mender.Revivable(ctx, []schema.Hour{p.Hour})
		if held, c.removed = len(revivable) > 0, append(c.removed, p.Hour); err != nil {
			return err
		}
	} else if h.Unrecorded {
		c.unrecorded = append(c.unrecorded, p.Hour)
	}
	if p.Loss.Size() > 0 && c.Every(stage.WarnAgain, "hold drops") {
		c.Log.Warn("a partition has lost events, so its drops stay until those are restored or accepted", "partition", c.def().Layout().Dir(p.Hour))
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
		Landing: storage.In(ctx, c.Mender.Intake.Landing), Table: c.Inventory.Table, Input: c.Config.Input, TempDir: c.TempDir,
		Workers: cmp.Or(c.Readers, min(runtime.GOMAXPROCS(0), mostProvers)),
	}, claims)
	if err != nil {
		return nil, err
	}
	for _, file := range result.Damaged {
		damage := &parquet.DamagedError{Name: path.Join(c.def().Layout().Dir(file.Partition), file.Name), Cause: file.Cause}
		if err = c.Inventory.SetAsideIfDamaged(ctx, file.Partition, damage); !errors.Is(err, table.ErrChanged) {
			return nil, err
		}
	}
	if err != nil {
		c.MakeDue(task)
		return nil, err
	}
	proven := map[string]*buffer.Record{}
	var again []mend.Lack
	for _, claim := range claims {
		record, verdict := records[claim.Path], result.Verdicts[claim.Path]
		verdict.MissingRows = max(0, verdict.MissingRows-c.retired[string(record.Source())])
		switch {
		case errors.Is(verdict.Err, fs.ErrNotExist) || verdict.Proven() && verdict.Content == record.Content:
			proven[claim.Path] = record
		case errors.Is(verdict.Err, storage.ErrStillOpen) || verdict.Err == nil && verdict.Content != record.Content: // it will be read again
		case verdict.Err != nil && !stage.Is[*ingest.DropError](verdict.Err) && !stage.Is[*ingest.NewColumnsError](verdict.Err):
			c.Inventory.Setbacks.Drops = cmp.Or(c.Inventory.Setbacks.Drops, fmt.Errorf("prove %s: %w", claim.Path, verdict.Err))
		case slices.ContainsFunc(result.Skipped, isFailure):
			c.Inventory.Setbacks.Drops = cmp.Or(c.Inventory.Setbacks.Drops, fmt.Errorf("prove %s: %w", claim.Path, errors.Join(result.Skipped...)))
		default:
			again = append(again, c.refute(claim.Path, record, verdict)...)
		}
	}
	if len(again) == 0 {
		return proven, nil
	}
	return proven, c.Mender.Supply(ctx, again, c.unrecorded)
}

// isFailure tells what may pass from what a proof will always have to do without.
func isFailure(skipped error) bool {
	return !errors.Is(skipped, rejects.ErrDamaged) && !errors.Is(skipped, parquet.ErrForeign)
}

// refute keeps a drop of which the table lacks something, and returns what may be supplied.
// Rows are supplied only where the table has no record of its drops. Elsewhere their lack is a sign
// that the settings have changed, and they could stand twice.
func (c *clearance) refute(drop string, record *buffer.Record, verdict proof.Verdict) []mend.Lack {
	supplies := verdict.MissingRows > 0 && (!record.Repeat || len(c.homes[string(record.Source())]) > 0) &&
		slices.ContainsFunc(record.Partitions, c.Mender.Near(c.unrecorded)) && !slices.ContainsFunc(record.Partitions, c.Mender.Near(c.removed))
	c.Unproven[record.Content] = c.Now()
	c.Log.Warn("a drop stays, since the table lacks some of it; `baler verify` says more", "drop", drop,
		"rows", verdict.MissingRows, "rejects", verdict.MissingRejects, "cause", verdict.Err)
	if !supplies && verdict.MissingRejects == 0 {
		return nil
	}
	return []mend.Lack{{Drop: drop, Record: record, Rows: supplies}}
}
