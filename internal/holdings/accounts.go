package holdings

// A Tally counts a share's copies, each once however often the drop is read.
type Tally struct {
	// Seen were read by the state that wrote this, in the reading that it made at SeenAt.
	Seen   int   `json:"seen,omitempty"`
	SeenAt int64 `json:"seen_at,omitempty"`
	// Inherited were counted before that reading, mostly by another state.
	Inherited int `json:"inherited,omitempty"`
	// Retried were rejects at first.
	Retried int `json:"retried,omitempty"`
}

// Copies counts them all.
func (t Tally) Copies() int { return max(t.Seen, t.Inherited) + t.Retried }

// Add counts copies that have moved here from another partition, or with n below 0 away again.
func (t *Tally) Add(n int) {
	if t.Seen = max(0, t.Seen+n); t.Inherited > 0 {
		t.Inherited = max(0, t.Inherited+n)
	}
}

// Accounts are a partition's part in the accounts of one state.
type Accounts struct {
	// Unshared counts the copies that the state has read and that belong to no share.
	Unshared int `json:"unshared,omitempty"`
	// Found counts the events that the state learned of from the table.
	Found int `json:"found,omitempty"`
	// Entered is what the state's totals now have for this partition.
	Entered Figures `json:"entered,omitzero"`
}

// Figures count copies by what became of them. An event that is lost or withdrawn still counts as published.
type Figures struct {
	Published  int `json:"published"`
	Duplicates int `json:"duplicates"`
}

// Figures returns the counts of the copies that the state has read, and of those that it knows only
// from the table. routed counts the events that wait in the buffer with this for their home.
func (h *Holding) Figures(routed int) (read, unread Figures) {
	copies, unseen := h.Own.Unshared, 0
	for _, s := range h.Shares {
		copies += s.Copies()
		unseen += max(0, s.Inherited-s.Seen)
	}
	published := h.Delivered() + h.Lost()
	duplicates := max(0, copies-published-routed)
	unseen += min(h.Own.Found, max(0, published+routed-copies)) // the events of drops that have no share

	unread.Duplicates = min(duplicates, max(0, unseen-h.Own.Found))
	unread.Published = min(published, unseen-unread.Duplicates)
	unread.Duplicates = min(duplicates, unseen-unread.Published)
	return Figures{published - unread.Published, duplicates - unread.Duplicates}, unread
}
