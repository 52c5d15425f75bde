package proof

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"io"
	"maps"

	"github.com/zeebo/xxh3"

	"github.com/baler/baler/ingest"
	"github.com/baler/baler/internal/schema"
	"github.com/baler/baler/internal/storage"
)

// readDrops gives each drop its Content or its Err, and the searches what the readable ones need.
func (p *prover) readDrops(ctx context.Context, rows, rejects *search) error {
	err := inParallel(ctx, p.Workers, len(p.drops), func() func(context.Context, int) error {
		reader := ingest.NewReader(p.Table.Def(), p.Input)
		sink := &needs{def: p.Table.Def(), rows: rows, rejects: rejects}
		return func(ctx context.Context, number int) error {
			d := &p.drops[number]
			sink.ctx, sink.source = ctx, fromDrop(number)
			content, err := readDrop(p.Landing, d.Path, reader, sink)
			if stopsProof(ctx, err) {
				return err
			}
			if d.Content = content; err != nil {
				d.Err = fmt.Errorf("read %s: %w", d.Path, err)
			}
			return nil
		}
	})
	unreadable := func(o origin, _ int) bool { return p.drops[o.drop].Err != nil }
	maps.DeleteFunc(rows.unmet, unreadable)
	maps.DeleteFunc(rejects.unmet, unreadable)
	return err
}

// readDrop returns the hash of the very bytes whose rows the sink was given.
func readDrop(landing storage.FS, name string, reader *ingest.Reader, sink ingest.Sink) (content string, err error) {
	file, err := landing.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	var hasher xxh3.Hasher
	stream := io.TeeReader(storage.Stream(file), &hasher)
	if _, err := reader.Read(ingest.DropAt(name), stream, ingest.Mark{}, sink); err != nil {
		return "", err
	}
	if _, err := io.Copy(io.Discard, stream); err != nil { // a decompressor may stop short of the end
		return "", err
	}
	sum := hasher.Sum128().Bytes()
	return hex.EncodeToString(sum[:]), nil
}

// needs is the sink that has a drop's rows and rejects searched for.
type needs struct {
	ctx           context.Context
	def           *schema.Table
	rows, rejects *search
	source        source

	keys    []schema.Key
	records []byte
}

func (n *needs) Rows(rows ingest.Rows) error {
	n.keys, n.records = rows.AppendKeys(n.keys[:0], n.def.KeyColumns()), n.records[:0]
	order := orderOf(n.def, rows.Batch)
	for row, key := range n.keys {
		n.records = appendRecord(n.records, key, n.source, rows.Partitions[row], order, row)
	}
	return cmp.Or(n.rows.add(n.records), n.ctx.Err())
}

func (n *needs) Reject(r ingest.Reject) error {
	n.records = appendReject(n.records[:0], n.source, r.Line, r.Raw)
	return cmp.Or(n.rejects.add(n.records), n.ctx.Err())
}
