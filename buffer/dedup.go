package buffer

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage/local"
)

// An Input is the rows of one drop. An *ingest.Input is one.
type Input interface {
	// ID is the same for two inputs only if their rows are.
	ID() string
	Schema() *schema.Table
	Batches(take func(rows *schema.Batch, landed []schema.Hour) error) error
}

// A Dedup takes drops, and gives a table each of their events once. It is a Buffer for another
// program than baler, and is for one goroutine at a time.
type Dedup struct {
	buffer *Buffer
	table  Destination
	spool  *Spool
	// failure is set once the state may be behind the disk or the table, which only opening it again settles.
	failure error
}

// startAfresh is safe advice, since the table is the truth: copies of its events count as retries.
const startAfresh = "remove the state's folder, and add the drops again"

// OpenDedup opens or makes a table's state in a folder on local disk, which must be outside the
// table and the landing area. It settles any publication that a crash interrupted.
func OpenDedup(dir string, table Destination) (*Dedup, error) {
	d, err := openDedup(dir, table)
	if errors.Is(err, bolterrors.ErrTimeout) {
		err = errors.New("it is open already")
	}
	if err != nil {
		return nil, fmt.Errorf("open the state %q: %w", dir, err)
	}
	return d, nil
}

func openDedup(dir string, table Destination) (*Dedup, error) {
	switch {
	case dir == "" || strings.Contains(dir, "://"):
		return nil, errors.New("it must be a folder on local disk")
	case table == nil:
		return nil, errors.New("it needs a table, from writer.OpenFolder")
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	b, err := Open(Options{FS: local.Dir(dir), Now: time.Now})
	if err != nil {
		return nil, err
	}
	if def := table.Schema(); b.def != nil && (b.def.ID != def.ID || !def.Extends(b.def)) {
		err = errors.New("it belongs to another table: name another folder, or " + startAfresh)
	} else if err = b.Bind(def); err == nil {
		err = b.Recover(table.Recover)
	}
	if err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return &Dedup{buffer: b, table: table, spool: b.NewSpool()}, nil
}

// Add takes all of a drop's rows durably, or none of them. It does not read a drop that it has
// taken before, so after a crash or an error it is safe to add every drop again.
func (d *Dedup) Add(in Input) error {
	if d.failure != nil {
		return d.failure
	}
	if !d.buffer.def.Extends(in.Schema()) {
		return errors.New("the drop was decoded for another schema than the table's")
	}
	id := fmt.Sprintf("%.16x", sha256.Sum256([]byte(in.ID())))
	if known, err := d.buffer.Knows(id); known || err != nil {
		return err
	}
	defer d.spool.Discard()
	receipt := &Receipt{Drop: id, Record: Record{Content: id, Landed: schema.Always.From}}
	err := in.Batches(func(rows *schema.Batch, landed []schema.Hour) error {
		return d.spool.AddRows(receipt, rows, landed, false)
	})
	if err != nil {
		return err
	}
	return d.stopAfter(d.buffer.Commit([]*Spool{d.spool}, []*Receipt{receipt}))
}

func (d *Dedup) stopAfter(err error) error {
	if err != nil {
		d.failure = fmt.Errorf("open the table and the state again, since an earlier call failed: %w", err)
	}
	return err
}

// Counts returns the accounts of all rows that the state has taken. It leaves Bytes, Rejects and Rounded at 0.
func (d *Dedup) Counts() (Counts, error) { return d.buffer.Counts() }

// Close closes the state, and not the table. Rows that were not flushed wait for the next Flush.
func (d *Dedup) Close() error { return d.buffer.Close() }
