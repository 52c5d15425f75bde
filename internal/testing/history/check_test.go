package history

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baler/baler/internal/backfill"
	"github.com/baler/baler/internal/rejects"
	"github.com/baler/baler/internal/report"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage/local"
	"github.com/baler/baler/internal/testing/feedtest"
	"github.com/baler/baler/internal/verify"
)

// A row is a copy that stands in the table.
type row struct {
	*eventCopy
	home string
}

func liveFile(table, name string) feedtest.File {
	files := listFiles(table)
	if at := slices.IndexFunc(files, func(f feedtest.File) bool { return f.Path == name }); at >= 0 {
		return files[at]
	}
	return feedtest.File{Path: name}
}

// readFile returns nothing of a file that is damaged.
func readFile(table, name string) []feedtest.Row {
	rows, _ := feedtest.ReadFile(local.Dir(table), name)
	return rows
}

func (w *world) copiesIn(name string) []*eventCopy {
	return w.copiesOf(readFile(w.path("table"), name))
}

func (w *world) copiesOf(rows []feedtest.Row) (copies []*eventCopy) {
	for _, r := range rows {
		c := w.notes[r["note"]]
		demand(c != nil && c.key == r["event_id"], "every row is a copy that was sent", "%v", r)
		copies = append(copies, c)
	}
	return copies
}

func (w *world) rows() (rows []row) {
	for _, file := range listFiles(w.path("table")) {
		live, _ := file.Read(local.Dir(w.path("table")))
		for _, c := range w.copiesOf(live) {
			rows = append(rows, row{c, path.Dir(file.Path)})
		}
	}
	return rows
}

func (w *world) damagedFiles() []string {
	return slices.DeleteFunc(dataFiles(w.path("table")), func(name string) bool { return len(w.copiesIn(name)) > 0 })
}

// events returns the copy that stands for each key, and demands that only one does.
func (w *world) events(rows []row) map[string]*eventCopy {
	events := map[string]*eventCopy{}
	for _, r := range rows {
		demand(events[r.key] == nil, "an event stands once", "%v", rows)
		events[r.key] = r.eventCopy
	}
	return events
}

func (w *world) raiseFloor(rows []row) {
	for _, r := range rows {
		if _, leaves := w.deleted[r.key]; leaves && w.happened["erasure"] || r.isOfFirstDay() && w.happened["retirement"] {
			continue
		}
		if w.outranks(r.eventCopy, w.floor[r.key]) || w.beats(r.eventCopy, w.floor[r.key]) {
			w.floor[r.key] = r.eventCopy
		}
	}
}

// checkFloor is for when all is flushed: baler itself has taken nothing away, and moved nothing.
func (w *world) checkFloor() {
	w.happened["database just lost"] = false
	rows := w.rows()
	if w.happened["stranger"] || w.happened["move"] { // until baler has looked at every partition
		return
	}
	events := w.events(rows)
	w.checkNothingIsTakenAway(events)
	movable := w.happened["state"] || w.happened["rebuild"] || w.happened["acceptance"] ||
		w.happened["rollback"] && w.anyWasMissing() || w.happened["expiry"] && w.anyWasMissing()
	for _, r := range rows {
		home, seen := w.homes[r.key]
		unretired := w.mayBeUnretired() && (row{home: home}).isOfFirstDay()
		demand(!seen || movable || unretired || home == r.home, "an event keeps its home", "%v was in %s, and is in %s", r.eventCopy, home, r.home)
		w.homes[r.key] = r.home
	}
	w.raiseFloor(rows)
}

func (m *model) anyWasMissing() bool {
	return slices.ContainsFunc(m.parts, func(p *part) bool { return p.wasMissing })
}

func (w *world) checkNothingIsTakenAway(events map[string]*eventCopy) {
	w.checkDeletedStayAway(events)
	w.checkGoneStayAway(events)
	for key, c := range w.floor {
		// A copy that was passed over for a retired day is on no record, so a new state reads it last.
		readAnew := w.happened["state"] && w.mayBeRetired(key)
		// Of two files with one event, the one that was put back loses a tie.
		worse := w.outranks(c, events[key]) || w.beats(c, events[key]) && !w.happened["stranger"] && !readAnew
		demand(!worse, "baler takes no row away", "%v stood, and now %v does", c, events[key])
	}
}

// checkDamageIsFound is for when the whole table has been compared with a state that knew its files.
func (w *world) checkDamageIsFound() {
	for _, mishap := range []string{"state", "rollback", "stranger", "move", "kill"} {
		if w.happened[mishap] {
			return
		}
	}
	for _, name := range w.damagedFiles() {
		demand(!slices.Contains(w.touched, path.Base(name)), "damage that a listing shows is found", "%s", name)
	}
}

// checkCleanUp looks at the drops that the last command has taken away.
func (w *world) checkCleanUp() {
	for _, d := range w.dropsWhere(func(d *drop) bool { return d.present && !exists(w.path("landing", d.path)) }) {
		d.present, d.relocated, d.archived = false, true, w.afterPublish == "move"
		demand(w.afterPublish != "keep", "a drop goes only when it is proved", "%s is gone", d.path)
		logged := w.loggedRejects()
		for _, p := range d.parts {
			p.proved = true
			for _, c := range p.copies {
				held := slices.ContainsFunc(w.rows(), func(r row) bool {
					return r.key == c.key && !w.outranks(c, r.eventCopy) && (!w.beats(c, r.eventCopy) || w.anyWasMissing())
				})
				_, deleted := w.deleted[c.key]
				demand(held || deleted || w.mayBeRetired(c.key) || w.status().Removed > 0, "a drop goes only when it is proved", "%s had %v, and the table has %v", d.path, c, w.rows())
			}
			for _, text := range p.rejects {
				demand(logged[text], "a drop goes only when it is proved", "%s had the reject %s", d.path, text)
			}
		}
	}
}

// loggedRejects has those that the log need not have, too.
func (w *world) loggedRejects() map[string]bool {
	logged := w.openRejects()
	maps.Copy(logged, w.erasedRejects)
	return logged
}

func (w *world) openRejects() map[string]bool {
	logged := map[string]bool{}
	if err := rejects.Open(local.Dir(w.path("table")), func(e *rejects.Entry) error {
		logged[string(e.Raw)] = true
		return nil
	}); !errors.Is(err, rejects.ErrDamaged) {
		must(err)
	}
	return logged
}

// contents returns every name and byte below some folders.
func (w *world) contents(dirs ...string) string {
	var all strings.Builder
	for _, dir := range dirs {
		_ = filepath.WalkDir(w.path(dir), func(name string, _ fs.DirEntry, _ error) error {
			content, _ := os.ReadFile(name)
			fmt.Fprintln(&all, name, string(content))
			return nil
		})
	}
	return all.String()
}

// finish does what the manual asks of a person, and then holds baler to all its promises.
func (w *world) finish() {
	w.overlapping, w.overlaps = false, nil
	w.now++
	w.story = append(w.story, "")
	w.removeStrays()
	for _, name := range w.damagedFiles() { // which verify names, with the advice to move it away
		must(os.Remove(w.path("table", name)))
		for _, p := range w.parts { // a copy may have lost to one of its rows, by a column that was sound
			p.safe = false
		}
	}
	w.replayWith(backfill.Options{Range: schema.Always}, "the last replay")
	status, rows := w.status(), w.rows()
	demand(len(status.Blocked) == 0 && len(w.damagedFiles()) == 0, "the table is sound in the end", "%v", status.Blocked)
	// A backup has no empty folders, so a partition that had lost its files comes back from one as removed.
	emptied := w.happened["file"] || w.happened["move"] || w.happened["rebuild"] || w.happened["kill"]
	demand(status.Removed == 0 || w.happened["removal"] || emptied, "only a removed folder is taken for retention", "%d events are removed", status.Removed)
	events := w.events(rows)
	w.checkNothingIsTakenAway(events)
	w.checkEvents(events, status)
	w.checkRejects(status)
	w.checkAccounts(len(rows), status)
	w.checkVerify(status)

	before := fmt.Sprint(dataFiles(w.path("table")))
	w.stop()
	w.replayWith(backfill.Options{Range: schema.Always}, "the last replay, twice")
	demand(before == fmt.Sprint(dataFiles(w.path("table"))), "a replay can be repeated", "%v became %v", rows, w.rows())
	demand(w.status().Lost == status.Lost, "a loss stays in sight", "%v became %v", status.Losses, w.status().Losses)
	demand(w.status().LostRejects == status.LostRejects, "a loss stays in sight", "%v became %v", status.RejectLosses, w.status().RejectLosses)
}

// checkEvents demands that every event has its winning copy, or is reported as lost and has no copy left.
func (w *world) checkEvents(events map[string]*eventCopy, status *report.Status) {
	for _, note := range slices.Sorted(maps.Keys(w.notes)) {
		c := w.notes[note]
		standing, far := events[c.key], c.part.drop.far()
		if _, deleted := w.deleted[c.key]; deleted && standing == nil || w.mayBeRetired(c.key) || !w.beats(c, standing) || status.Removed > 0 && w.anyWasMissing() {
			continue
		}
		if !w.outranks(c, standing) && w.happened["salvage"] && w.happened["file"] { // rows from a spool file may lose ties to those of a restore
			continue
		}
		reported := slices.ContainsFunc(status.Losses, func(l report.Loss) bool { return far == (l.Partition > feedtest.Start+24) })
		demand(!w.left(c.part) || !w.outranks(c, standing) && reported, "the winning copy stands if it is left", "%v is left, and %v stands", c, standing)
		demand(!w.known(c.part) || reported, "no loss is silent", "%v is lost, and %v stands", c, standing)
	}
	inDoubt := slices.ContainsFunc(w.parts, func(p *part) bool { return p.offered && (!p.safe && !p.proved && !p.drop.present || p.loose) })
	// A drop that came back cannot settle its ties with a later one that is gone. baler must not have taken that away since the mishap.
	goneBefore := slices.ContainsFunc(w.parts, func(p *part) bool { return !p.drop.present && !p.proved })
	tiesInDoubt := w.settings.winner != "first" && goneBefore && !slices.ContainsFunc(status.Losses, func(l report.Loss) bool {
		return !slices.ContainsFunc(w.parts, func(p *part) bool { return p.wasMissing && p.drop.path == l.Drop })
	})
	repeatsInDoubt := !slices.ContainsFunc(status.Losses, func(l report.Loss) bool {
		return l.Events > 0 || len(w.dropsWhere(func(d *drop) bool { return w.mayHaveLostARepeat(d) && d.path == l.Drop })) == 0
	})
	mishap := w.happened["table"] || w.happened["state"]
	demand(status.Lost == 0 || mishap && (inDoubt || repeatsInDoubt || tiesInDoubt || w.happened["stranger"] || w.happened["record"]), "a loss is reported only if something may be lost", "%+v", status.Losses)
}

// checkAccounts demands that each copy is counted once. Where nobody can know whether a copy was
// ever read, it may or may not be.
func (w *world) checkAccounts(rows int, s *report.Status) {
	if w.happened["retirement"] { // after which the state knows only its totals of the first day
		demand(s.Buffered == 0 && s.Corrections == 0 && s.Rows == s.Published+s.Duplicates+s.Rejects+s.Retired, "the accounts add up", "%+v", s.Counts)
		return
	}
	absent := s.WrittenOff + s.Removed + s.Withdrawn + s.Erased
	for _, loss := range s.Losses {
		absent += loss.Events
	}
	demand(s.Buffered == 0 && s.Corrections == 0 && s.Published == int64(rows+absent) && s.Rows == s.Published+s.Duplicates+s.Rejects,
		"the accounts add up", "%d rows stand and %d are absent: %+v", rows, absent, s.Counts)
	var least, most, rejected int
	for _, p := range w.parts {
		if (p.drop.present && !p.excused || w.known(p)) && !p.uncounted && !w.mayHaveLostARepeat(p.drop) {
			least += len(p.copies)
		}
		if p.offered {
			most, rejected = most+len(p.copies), rejected+len(p.rejects)
		}
		if p.loose {
			most, rejected = most+len(p.drop.parts)*len(p.copies), rejected+len(p.drop.parts)*len(p.rejects)
		}
	}
	if w.anyWasMissing() { // an event may count as lost, and have come back next door where its key was no longer known
		most += absent
	}
	if w.happened["rebuild"] && w.happened["rollback"] && w.anyGone() { // a copy that a rebuild has moved is on record in two homes
		most *= 2
	}
	if w.happened["migration"] && (w.layout == "undated" || w.layout == "partition_from") { // where a day's copies went is guessed when it is split
		most *= 2
	}
	copies := int(s.Published + s.Duplicates)
	demand(least <= copies && copies <= most, "each copy is counted once", "%d copies are counted, and there were %d to %d", copies, least, most)
	sure := !w.happened["state"] && least == most
	demand(int(s.Rejects) == rejected || !sure && int(s.Rejects) < rejected, "each reject is counted once", "%d of %d are counted", s.Rejects, rejected)
}

// checkVerify demands that verify tells of a loss if and only if status does, and changes nothing.
func (w *world) checkVerify(status *report.Status) {
	w.stop()
	before := w.contents("table", "state", "landing")
	w.mirror.push()
	report, err := verify.Run(w.t.Context(), w.cfg, verify.Options{Range: schema.Always, State: w.path("state")})
	w.mirror.pull()
	demand(err == nil, "a command works", "verify: %v", err)
	lostRejects := report.Total.Mismatches[verify.LostRejects]
	demand(lostRejects == int64(status.LostRejects), "verify tells of each loss", "%d rejects, and status has %v", lostRejects, status.RejectLosses)
	report.Mismatches -= lostRejects
	firstInDoubt := w.happened["rebuild by time"] && w.settings.winner == "first" && w.happened["table"] && report.Mismatches == report.Total.Mismatches[verify.Stale]
	homeInDoubt := w.happened["rebuild by time"] && w.happened["expiry"] && w.happened["table"] && report.Mismatches == report.Total.Mismatches[verify.Misplaced]
	forgotten := w.happened["record"] && w.happened["state"] && w.anyGone() // nothing tells that a drop is gone
	// A drop that is moved off a retired day is not read again.
	movedIn := w.happened["retirement"] && len(w.dropsWhere((*drop).leftFirstDay)) > 0 && report.Mismatches == report.Total.Mismatches[verify.Missing]
	demand(report.Mismatches == 0 || status.Lost > 0 || w.anyWasMissing() || firstInDoubt || homeInDoubt || forgotten || w.mayBeUnretired() || movedIn, "verify passes a sound table", "%v %+v", report.Total.Mismatches, report.Samples)
	demand(before == w.contents("table", "state", "landing"), "verify changes nothing", "")
	demand(status.Lost > 0 && report.Mismatches > 0 || status.Lost == 0 && report.Total.Mismatches[verify.Lost] == 0, "verify tells of each loss", "%v, and status has %v", report.Total.Mismatches, status.Losses)
}

// mayBeUnretired allows for a table that was rolled back to before a retirement. It lacks the tombstones, and the rows
// that were passed over since.
func (w *world) mayBeUnretired() bool { return w.happened["retirement"] && w.happened["rollback"] }

// mayHaveLostARepeat allows for a state that was lost with a second reading of a drop which came back, and has gone again.
func (w *world) mayHaveLostARepeat(d *drop) bool {
	return w.happened["state"] && d.cameBack && !d.present
}
