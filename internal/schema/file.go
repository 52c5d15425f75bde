package schema

// A File is a published file of a partition.
type File struct {
	Name string `json:"name"`
	Size int64  `json:"size"`
	// Modified is in nanoseconds since 1970.
	Modified int64 `json:"modified"`
	Rows     int   `json:"rows"`
}

// An Intent is the record, made beforehand, that a file is about to be published.
type Intent struct {
	Partition Hour `json:"partition"`
	File      File `json:"file"`
	// Replaces names the file whose events the new one holds too, if there is one.
	Replaces string `json:"replaces,omitempty"`
	// Added counts the partition's new events that the file takes from the buffer, first ones first.
	Added int `json:"added"`
}
