package holdings

import "time"

// A Reading is the part of a drop that was read at one time: all of it, or what it had grown by.
type Reading struct {
	// Source is the start of the hash of the drop's first Size bytes. It is empty for rows whose drop
	// is not known.
	Source string `json:"source"`
	// Path is where the drop then was in the landing area.
	Path string `json:"path,omitempty"`
	Size int64  `json:"size,omitempty"`
	// Line is where the reading began, if the drop had grown.
	Line int `json:"line,omitempty"`
	// Rows counts those that it gave, whatever their home.
	Rows int `json:"rows,omitempty"`
	// Window is the one by which its rows found their homes. They find them again by it, should the
	// feed's have become narrower.
	Window time.Duration `json:"window,omitempty"`
	// Cut means that its last line had no end, and may have grown since.
	Cut bool `json:"cut,omitempty"`
}

// A Share is the copies of one reading whose home is one partition.
type Share struct {
	Reading
	// Renamed is the path that the drop had when it was moved to the archive, if that was another.
	Renamed string `json:"renamed,omitempty"`
	// Order is the reading's place among the others, which decides ties.
	Order Stamp `json:"order"`
	// First means that it gave the partition an event, and not only retries.
	First bool `json:"first,omitempty"`
	// Guessed means that the drop landed here, but that the homes of its retries are not on record.
	Guessed bool `json:"guessed,omitempty"`

	// Applied means that the files reflect some of the copies.
	Applied bool `json:"applied,omitempty"`
	// Waiting copies are in the buffer. Owed ones were in a buffer that is gone.
	Waiting int `json:"waiting,omitempty"`
	Owed    int `json:"owed,omitempty"`
	// Doubted means that a file which reflected some of the copies is gone.
	Doubted bool `json:"doubted,omitempty"`
	// Present means that the drop was read again, but that its ties stay undecided until a later
	// drop is back too.
	Present bool `json:"present,omitempty"`
	// Accepted means that a person has written the debt off.
	Accepted bool `json:"accepted,omitempty"`

	Tally
	// Absorbed means that the files already reflect these copies, so that a repeat of one loses a tie.
	Absorbed bool `json:"absorbed,omitempty"`
}

// InDebt reports whether the drop has to be read again for the files to be sure to reflect it.
func (s *Share) InDebt() bool { return s.Doubted || s.Owed > 0 }

func (s *Share) debt() int {
	if s.Doubted {
		return max(s.Copies(), 1)
	}
	return s.Owed
}

// unapplied counts the copies that no file has yet reflected.
func (s *Share) unapplied() int { return s.Waiting + s.Owed }

func (s *Share) empty() bool {
	return !s.Applied && !s.InDebt() && s.Waiting == 0 && s.Copies() == 0
}

// agree takes in another account of the same share in the same files. Either may have seen a debt paid.
func (s *Share) agree(other *Share) {
	s.Applied, s.Absorbed = s.Applied || other.Applied, s.Absorbed || other.Absorbed
	if !s.InDebt() || !other.InDebt() {
		s.Doubted, s.Owed = false, 0
		return
	}
	s.Doubted, s.Owed = s.Doubted || other.Doubted, min(s.Owed, other.Owed)
}

// RowsGiven returns, by source, how many rows the readings of some shares gave. That includes the
// rejects that a retry has since read into these shares.
func RowsGiven(shares []*Share) map[string]int {
	given, atFirst := map[string]int{}, map[string]int{}
	for _, s := range shares {
		given[s.Source] += s.Retried + max(0, s.Rows-atFirst[s.Source])
		atFirst[s.Source] = max(atFirst[s.Source], s.Rows)
	}
	return given
}
