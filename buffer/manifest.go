package buffer

import (
	"time"

	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
	"github.com/baler/baler/internal/storage/local"
)

// A Manifest lets another process see for itself which rows are in the buffer.
type Manifest struct {
	// Table is the id of the table that the state is bound to.
	Table string     `json:"table"`
	Held  []heldKeys `json:"held"`
	// Sources are those of the range that was asked for.
	Sources Sources `json:"sources"`
	// Partitions are those of that range too.
	Partitions []*Partition `json:"partitions,omitempty"`
	// Read are the drops that were read since the time that was asked for.
	Read []Source `json:"read"`
	// Rejects is of the whole table.
	Rejects RejectBook `json:"rejects,omitzero"`
}

type heldKeys struct {
	Spool string `json:"spool"`
	At    extent `json:"at"`
	Live  spans  `json:"live"`
}

// Manifest describes the buffer at one instant, so each drop that it names has its rows held or
// published. With no time, it leaves Read empty.
func (b *Buffer) Manifest(within schema.Range, readSince time.Time) (m Manifest, err error) {
	err = b.view(func(t *txn) {
		if t.header.Table != nil {
			m.Table = t.header.Table.ID
		}
		for _, s := range records[segment](t, segmentBucket, nil) {
			if s.Stage != rejects {
				m.Held = append(m.Held, heldKeys{s.Spool, s.Keys, s.Live})
			}
		}
		m.Partitions, m.Sources, m.Rejects = t.partitions(within), t.sources(within), t.rejectBook()
		if readSince.IsZero() {
			return
		}
		for _, record := range records[Record](t, dropBucket, nil) {
			if !record.ReadAt.Before(readSince) {
				m.Read = append(m.Read, record.Source())
			}
		}
	})
	return m, err
}

// ReadManifest describes the state in a folder, and leaves it as it is. Its errors are OpenReadOnly's.
func ReadManifest(dir string, within schema.Range) (m Manifest, err error) {
	b, err := OpenReadOnly(Options{FS: local.Dir(dir)})
	if err != nil {
		return m, err
	}
	defer b.Close()
	return b.Manifest(within, time.Time{})
}

// EachKey reads the key of every buffered row from the state's folder. If a flush has taken some
// away since, its error matches ErrDamaged, and a new manifest is needed.
func (m Manifest) EachKey(dir string, visit func(schema.Key)) error {
	reader := &spoolReader{fs: local.Dir(dir), open: map[string]storage.Reader{}}
	defer reader.close()
	for _, held := range m.Held {
		keys, err := reader.read(held.Spool, held.At)
		if err != nil {
			return err
		}
		for row := range held.Live.rows() {
			visit(storedKeys(keys).key(row))
		}
	}
	return nil
}
