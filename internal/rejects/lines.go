package rejects

const (
	// partBytes is how much text Lines gathers before it is full, beside the room for headers.
	partBytes = 1 << 20
	// packFrom is the size from which text is packed at once. Shorter texts pack better together.
	packFrom = 64 << 10
)

// Lines gathers entries for Append, and spells out each header once. The zero value is empty.
type Lines struct {
	text      []byte
	headerIDs map[string]int
	// longestHeader is the size of the longest header, as JSON.
	longestHeader int
}

// Add appends an entry.
func (l *Lines) Add(e Entry) {
	if e.HeaderID = l.headerIDs[string(e.Header)]; e.HeaderID != 0 {
		e.Header = nil
	} else if len(e.Header) > 0 {
		if l.headerIDs == nil {
			l.headerIDs = map[string]int{}
		}
		e.HeaderID = len(l.headerIDs) + 1
		l.headerIDs[string(e.Header)] = e.HeaderID
		spelled, _ := e.Header.MarshalJSON() // it cannot fail
		l.longestHeader = max(l.longestHeader, len(spelled))
	}
	l.text = e.AppendTo(l.text)
}

// Len is the size of the text so far, before any packing.
func (l *Lines) Len() int { return len(l.text) }

// Full reports whether it is time to Take. Each part repeats its headers, so a long header makes
// for a longer part, of which it is then a small share.
func (l *Lines) Full() bool { return len(l.text) >= partBytes+4*l.longestHeader }

// Take returns a part that can be read without any other, and starts the next. A long one is
// packed, since a reject's line is many times the size of a short row.
func (l *Lines) Take() []byte {
	text := l.text
	*l = Lines{}
	if len(text) < packFrom {
		return text
	}
	return pack(text, "")
}

// sharedHeaders are those that the lines of one gzip member have spelled out so far, by HeaderID.
type sharedHeaders map[int]Text

// restore gives an entry the header that it shares, and reports whether that is known.
func (h sharedHeaders) restore(e *Entry) bool {
	id := e.HeaderID
	if id == 0 {
		return true
	}
	if len(e.Header) > 0 {
		h[id] = e.Header
	}
	e.Header, e.HeaderID = h[id], 0
	return e.Header != nil
}
