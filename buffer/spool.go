package buffer

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"path"
	"runtime"
	"slices"
	"sync"

	"github.com/baler/baler/internal/panics"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
)

const (
	spoolDir   = "spool"
	spoolMagic = "baler spool 2\n"
	// keySize is a row's key and the partition that it landed in.
	keySize = 20
)

// A Spool is a file that rows are written to, by one goroutine. It is made at the first write,
// and removed when no segment is left in it.
type Spool struct {
	buffer *Buffer
	key    []int
	name   string
	file   storage.Writer
	out    *bufio.Writer
	size   int64
	// entries are for the file's trailer.
	entries []spoolEntry
}

// A packing is the memory in which a batch is made ready for a spool. Spools share them, since many may wait for their commit.
type packing struct {
	packer schema.Packer
	keys   []schema.Key
	bytes  []byte
}

var packings = sync.Pool{New: func() any { return new(packing) }}

// An extent is some bytes of a spool file.
type extent struct {
	Offset int64  `json:"offset"`
	Length int    `json:"length"`
	CRC    uint32 `json:"crc"`
}

type spoolRecord struct {
	Size     int64 `json:"size"`
	Segments int   `json:"segments"`
}

// NewSpool returns an empty spool. After Commit it starts a new file.
func (b *Buffer) NewSpool() *Spool {
	return &Spool{buffer: b, key: b.def.KeyColumns(), out: bufio.NewWriterSize(nil, 64<<10)}
}

// Discard gives up what has not been committed. A file that it cannot remove is dealt with when
// the buffer is next opened.
func (s *Spool) Discard() {
	if s.file != nil {
		s.file.Abort()
		s.file = nil
		_ = s.buffer.removeSpools([]string{s.name})
	}
}

// Size is the number of bytes that have not been committed.
func (s *Spool) Size() int64 {
	if s.file == nil {
		return 0
	}
	return s.size
}

func (s *Spool) write(data []byte) (extent, error) {
	if s.file == nil {
		s.name = rand.Text()
		file, err := s.buffer.FS.Create(path.Join(spoolDir, s.name))
		if err != nil {
			return extent{}, err
		}
		s.file, s.size, s.entries = file, int64(len(spoolMagic)), nil
		s.out.Reset(file)
		_, _ = s.out.WriteString(spoolMagic) // a bufio.Writer keeps its error
	}
	at := extent{s.size, len(data), checksum(data)}
	s.size += int64(len(data))
	_, err := s.out.Write(data)
	return at, err
}

// writeRows stores a batch, and apart from it each row's key and landing partition.
func (s *Spool) writeRows(rows *schema.Batch, landed []schema.Hour) (seg *segment, err error) {
	seg = &segment{Live: spans{{0, rows.Rows}}, Rows: rows.Rows}
	p := packings.Get().(*packing)
	defer packings.Put(p)
	p.keys = rows.AppendKeys(p.keys[:0], s.key)
	p.bytes = p.bytes[:0]
	for i, key := range p.keys {
		p.bytes = le.AppendUint32(le.AppendUint64(le.AppendUint64(p.bytes, key.Hi), key.Lo), uint32(landed[i]))
	}
	if seg.Keys, err = s.write(p.bytes); err != nil {
		return nil, err
	}
	p.bytes = p.packer.Append(p.bytes[:0], rows)
	seg.Data, err = s.write(p.bytes)
	seg.Spool = s.name
	return seg, err
}

// commitWith makes spools durable, and then the change that refers to them. They are sealed inside
// the transaction, so that their trailers say exactly what the change has made of their batches.
func (b *Buffer) commitWith(spools []*Spool, change func(*txn)) error {
	spools = slices.DeleteFunc(slices.Clone(spools), func(s *Spool) bool { return s.file == nil })
	if len(spools) == 0 {
		return b.update(change)
	}
	var commit spoolCommit
	var unsealed error
	err := b.update(func(t *txn) {
		var names []string
		for _, s := range spools {
			names = append(names, s.name)
		}
		commit = t.nextCommit(names)
		if change(t); t.err == nil {
			unsealed = b.sealAll(t, spools, commit)
			t.fail(unsealed)
		}
	})
	// Files whose commit has surely failed are left to Discard, since they may be what fills the disk.
	if err == nil || b.mayHave(commit) {
		for _, s := range spools {
			s.file, s.entries = nil, nil
		}
	}
	return cmp.Or(unsealed, err)
}

func (b *Buffer) sealAll(t *txn, spools []*Spool, commit spoolCommit) error {
	for _, s := range spools {
		if err := s.seal(b.def, commit); err != nil {
			return err
		}
		t.spool(s.name).Size = s.size
	}
	return b.FS.SyncDir(spoolDir)
}

// mayHave reports whether a commit that returned an error may have taken effect.
func (b *Buffer) mayHave(commit spoolCommit) (has bool) {
	err := b.view(func(t *txn) { has = commit.Stamp > 0 && t.spooled()[commit.State] == commit.Stamp })
	return has || err != nil
}

func (t *txn) spool(name string) *spoolRecord {
	if t.spools[name] == nil {
		t.spools[name] = new(spoolRecord)
		t.get(spoolBucket, []byte(name), t.spools[name])
	}
	return t.spools[name]
}

func (t *txn) storeSpools() (unused []string) {
	for name, record := range t.spools {
		if record.Segments > 0 {
			t.put(spoolBucket, []byte(name), record)
		} else {
			t.delete(spoolBucket, []byte(name))
			unused = append(unused, name)
		}
	}
	return unused
}

func (t *txn) spoolSizes() map[string]int64 {
	sizes := map[string]int64{}
	for name, record := range records[spoolRecord](t, spoolBucket, nil) {
		sizes[string(name)] = record.Size
	}
	return sizes
}

// removeSpools uses every core, since freeing a file's cached pages is work for the kernel.
func (b *Buffer) removeSpools(names []string) error {
	return panics.Each(context.Background(), runtime.GOMAXPROCS(0), len(names), func(_ context.Context, _, i int) error {
		return b.FS.RemoveAll(path.Join(spoolDir, names[i]))
	})
}
