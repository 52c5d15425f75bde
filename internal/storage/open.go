package storage

// Options say how files are made and how a cluster is reached.
type Options struct{}

// Open returns the tree at a location. It touches neither disk nor network.
func Open(location string, _ Options) (FS, error) {
	return Local{Root: location}, nil
}
