package history

// safeguards lists what keeps rows, drops, losses and accounts right through mishaps, and how to take
// each away. Where a second safeguard stands behind the first, an entry takes both away.
var safeguards = []safeguard{
	// Clean-up.
	{"rows are proved before clean-up", 1994, []cut{
		{"internal/proof/proof.go", "p.findRows(ctx, rows)", "ctx.Err()"},
	}},
	{"rejects are proved before clean-up", 1000502, []cut{
		{"internal/proof/proof.go", " && v.MissingRejects == 0", ""},
	}},
	{"a drop stays while a partition is owed it", 1000177, []cut{
		{"internal/clearance/clearance.go", "held = held || !h.Removed && (s.Waiting > 0 || s.InDebt() && !s.Accepted); held", "held = false; held"},
	}},
	{"no drop is cleaned up during a rebuild", 8176, []cut{
		{"internal/backfill/rebuild.go", "defer r.job.Reserve(flush.Reservation{Holds: schema.Never.Has})()", ""},
	}},
	{"the log of rejects is sealed", 1000007, []cut{
		{"internal/rejects/seal.go", "return content, broken", "return content, intact"},
	}},

	// The table's record, and its files.
	{"a file is known by its identity, not by its row count", 38, []cut{
		{"internal/schema/file.go", "f.Name == other.Name && f.Size == other.Size", "f.Name == other.Name && f.Size == other.Size || f.Rows > 0 && f.Rows == other.Rows"},
	}},
	{"the table's record is written after each change", 27, []cut{
		{"internal/inventory/inventory.go", "func (v *Inventory) Record(ctx context.Context) error {", "func (v *Inventory) Record(ctx context.Context) error { return nil"},
	}},
	{"a publication is planned in the table's record", 4391, []cut{
		{"internal/flush/flush.go", "Write(j.ctx, intent.Partition.Day(), plan)", "Write(j.ctx, plan.Partition.Day())"},
	}},
	{"a rebuild is planned in the table's record", 1000828, []cut{
		{"internal/inventory/remake.go", "v.Write(ctx, day, days[day]...)", "v.Write(ctx, day)"},
	}},
	{"a new or old state reads the table's record", 13, []cut{
		{"internal/inventory/day.go", "Recorded: d.recorded.Recorded[p.Hour], Planned: d.recorded.Planned[p.Hour], OnRecord: d.onRecord,", ""},
	}},
	{"a record of another age is noticed although the files agree", 13, []cut{
		{"internal/inventory/day.go", "case d.outdated || !asKnown:", "case !asKnown:"},
	}},
	{"a deleted table is a loss, not a removal", 1000005, []cut{
		{"internal/holdings/reconcile.go", " && e.removed(recorded)", ""},
	}},
	{"a file that has changed is audited", 114, []cut{
		{"internal/table/hivedir/inspect.go", "return opened.Audit().Finish(ctx)", "return nil"},
	}},
	{"a moved file is put back", 53, []cut{
		{"internal/table/hivedir/inspect.go", "if place == file.Path || !parquet.IsName(file.Name) {\n\t\treturn home,", "if true {\n\t\treturn p,"},
	}},
	{"the rows of a stranger file are absorbed", 119, []cut{
		{"internal/mend/absorb.go", "m.spoolFile(ctx, p, file)", "ctx.Err()"},
	}},
	{"a copy of a file in another partition is a stranger", 7597, []cut{
		{"internal/table/hivedir/inspect.go", "case home != p:", "case false:"},
	}},
	{"a returned file may not double a neighbour", 119, []cut{
		{"internal/inventory/day.go", "if doubles {", "if doubles && false {"},
	}},
	{"a blocked partition holds back only itself", 6, []cut{
		{"internal/flush/blocked.go", "\tf.Inventory.Setbacks.Causes[hour] = errors.New(b.Cause())\n\treturn true, nil", "return true, errors.New(b.Cause())"},
	}},

	// Restoring.
	{"lost keys keep their home", 29, []cut{
		{"buffer/mending.go", "home, found := first(m.formerHomes[key])", "home, found := first(nil)"},
	}},
	{"a drop that is put back is read again", 1000008, []cut{
		{"buffer/debts.go", "return owed[string(r.Record.Source())] || owed[r.Drop]", "return false"},
		{"internal/mend/mend.go", "due = append(due, p.Hour)", ""},
	}},
	{"a restore reads drops in their first order", 106, []cut{
		{"internal/mend/plan.go", "func(a, b *rereading) int { return cmp.Compare(a.Order, b.Order) }", "func(a, b *rereading) int { return cmp.Compare(a.Path, b.Path) }"},
	}},
	{"a copy that has had its turn loses ties", 13, []cut{
		{"buffer/rank.go", "return !later.outdated || earlier.outdated", "return true"},
	}},
	{"rows that are read again take their place among the buffered ones", 10, []cut{
		{"internal/mend/plan.go", "r.After = after", "r.After = math.MaxInt64"},
	}},
	{"a drop that a new state reads does not overrule later ones", 9859, []cut{
		{"buffer/debts.go", "reread != nil && share.Doubted && share.Waiting == 0", "false"},
	}},
	{"an interrupted restore keeps the order of reading", 3204, []cut{
		{"buffer/debts.go", "uint64(r.Order)), seq)", "0), seq)"},
	}},
	{"a drop that is read again is counted in the homes that it finds", 2828, []cut{
		{"buffer/split.go", "t.recountRereadings(pieces, near)", ""},
	}},
	{"drops are found in the archive", 4, []cut{
		{"internal/mend/finder.go", `f.archive != nil && r.Path != ""`, "false"},
	}},
	{"rows that are read again are not counted again", 13, []cut{
		{"buffer/tally.go", "\tcase s.Counted:\n\t\treturn false\n", ""},
	}},

	// Losses.
	{"a rebuild is refused if the drop of a share is gone", 96, []cut{
		{"internal/backfill/rebuild_feeders.go", "b.rebuilt.GoneDrops = len(gone)", ""},
	}},
	{"a loss stays until it is accepted", 25, []cut{
		{"internal/backfill/replay.go", " || !r.AcceptLoss", ""},
	}},
	{"verify tells of a loss", 25, []cut{
		{"internal/verify/verify.go", "r.judgeShortfalls()", ""},
	}},

	// Rejects.
	{"rejects that the log lacks are read again", 182, []cut{
		{"internal/mend/rejects.go", "audit, err = m.readRejectsAgain(ctx, audit)", ""},
	}},
	{"the state counts what the log of rejects must have", 1000026, []cut{
		{"internal/rejects/audit.go", "lost[drop] = n", ""},
	}},

	// The state.
	{"a state follows its table to another folder", 147, []cut{
		{"internal/state/finder.go", " || c.movedWithTableTo(f.location)", ""},
		{"internal/state/finder.go", "if f.kinship(c, here) == sameTable {", "if c.current && f.kinship(c, here) == sameTable {"},
	}},
	{"spool files are salvaged when the database is lost", 46, []cut{
		{"buffer/spool_survey.go", "s.newer = append(s.newer, tr)", "s.leftovers = append(s.leftovers, entry.Name)"},
	}},
	{"a salvaged drop is read in its first parts", 1380, []cut{
		{"buffer/salvage.go", "t.noteReading(s.Origin)", ""},
	}},
	{"a damaged spool leaves debts", 68, []cut{
		{"buffer/loss.go", "t.owe(s)", ""},
	}},
}
