package storage

// A PartialError is List's answer for a folder that could be read, but of which some entries could
// not be described. It matches the failure of the first.
type PartialError struct {
	// Entries are those that could be described, and Failed has the names of the others.
	Entries []Entry
	Failed  []string
	First   error
}

func (e *PartialError) Error() string { return e.First.Error() }

func (e *PartialError) Unwrap() error { return e.First }
