package buffer

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/baler/baler/internal/holdings"
)

// A survey sets the spool folder beside what the database says of it.
type survey struct {
	// suspect has the files in use that are missing or not of their size, with the size that they have.
	suspect map[string]int64
	// newer are the files that the database has never known, oldest first.
	newer []*trailer
	// leftovers hold nothing that is needed. The illegible files may, but cannot say what.
	leftovers, illegible []string
	// spooled is as txn.spooled returns it.
	spooled map[string]holdings.Stamp
}

// missing is the size of a suspect file that is not there.
const missing = -1

func (b *Buffer) survey() (*survey, error) {
	s := new(survey)
	var sizes map[string]int64
	if err := b.view(func(t *txn) { sizes, s.spooled = t.spoolSizes(), t.spooled() }); err != nil {
		return nil, err
	}
	s.suspect = map[string]int64{}
	for name := range sizes {
		s.suspect[name] = missing
	}
	entries, err := b.FS.List(spoolDir)
	if err != nil {
		return nil, err
	}
	var unsealed []string
	for _, entry := range entries {
		size, used := sizes[entry.Name]
		switch {
		case used && size == entry.Size:
			delete(s.suspect, entry.Name)
		case used:
			s.suspect[entry.Name] = entry.Size
		case strings.HasPrefix(entry.Name, "scratch-"):
			s.leftovers = append(s.leftovers, entry.Name)
		case entry.Dir || entry.Special: // baler has not made it
		default:
			switch tr, err := readTrailer(b.FS, entry.Name); {
			case errors.Is(err, errUnsealed):
				unsealed = append(unsealed, entry.Name)
			case errors.Is(err, errIllegible):
				s.illegible = append(s.illegible, entry.Name)
			case err != nil:
				return nil, err
			case tr.Commit.Stamp <= s.spooled[tr.Commit.State]:
				s.leftovers = append(s.leftovers, entry.Name)
			default:
				s.newer = append(s.newer, tr)
			}
		}
	}
	slices.SortStableFunc(s.newer, func(a, b *trailer) int { return cmp.Compare(a.Commit.Stamp, b.Commit.Stamp) })
	s.judgeUnsealed(b, unsealed)
	return s, nil
}

// isNext reports whether a file is of the commit that follows a state's last, as a crash can leave it.
func (s *survey) isNext(state string, tr *trailer) bool {
	return tr.Commit.State == state && tr.Commit.After == s.spooled[state]
}

// judgeUnsealed takes files without a trailer for writes that never finished, unless there is a sign
// that the database is behind: they may then have been cut short after their rows were committed.
func (s *survey) judgeUnsealed(b *Buffer, unsealed []string) {
	if b.def == nil || len(s.suspect) > 0 || slices.ContainsFunc(s.newer, func(tr *trailer) bool { return !s.isNext(b.id, tr) }) {
		s.illegible = append(s.illegible, unsealed...)
		return
	}
	s.leftovers = append(s.leftovers, unsealed...)
	// A commit with an unfinished file never happened. To take a part of it would change the order of reading.
	s.newer = slices.DeleteFunc(s.newer, func(tr *trailer) bool {
		unfinished := slices.ContainsFunc(tr.Commit.Files, func(name string) bool { return slices.Contains(unsealed, name) })
		if unfinished {
			s.leftovers = slices.Insert(s.leftovers, 0, tr.name)
		}
		return unfinished
	})
}
