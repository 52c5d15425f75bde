package merge

import (
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go/format"
	"github.com/zeebo/xxh3"

	"github.com/baler/baler/internal/footer"
)

// groupBytes is the size of a row group, which is held in memory, compressed.
const groupBytes = 64 << 20

// A parquetRewriter copies levels and values, column by column, so no type or nesting can be misread.
type parquetRewriter struct {
	out *pieces
	// model is the first file. All have its schema and metadata.
	model  *parquetFile
	codec  format.CompressionCodec
	groups []footer.Group
	// columns and rows are the row group being gathered.
	columns []*chunkWriter
	rows    int64
}

func (p *parquetRewriter) digest(file *io.SectionReader, d digest) (digest, error) {
	f, err := openParquet(file)
	if err != nil {
		return d, err
	}
	for _, g := range f.RowGroups {
		if len(g.Columns) != len(f.leaves) || len(f.leaves) == 0 {
			return d, errors.New("a row group lacks columns")
		}
		for i, l := range f.leaves {
			row, place := d.rows, uint64(0)
			err := readChunk(file, l, g.Columns[i], func(c cell) {
				if place++; c.repetition == 0 {
					row, place = row+1, 0
				} else if row == d.rows {
					panic("a column starts in mid-row")
				}
				const odd = 0x9e3779b97f4a7c15
				d.sum += xxh3.HashSeed(c.value, ((uint64(row)*odd+place)*odd+uint64(i))*odd+uint64(c.repetition)<<8+uint64(c.definition))
			})
			if err == nil && row != d.rows+g.NumRows {
				err = fmt.Errorf("%d rows where the footer says %d", row-d.rows, g.NumRows)
			}
			if err != nil {
				return d, fmt.Errorf("column %s: %w", l.Name, err)
			}
		}
		d.rows += g.NumRows
	}
	return d, nil
}

func (p *parquetRewriter) append(file *io.SectionReader) error {
	f, err := openParquet(file)
	if err != nil {
		return err
	}
	if p.model == nil {
		p.model = f
	}
	for _, g := range f.RowGroups {
		if g.NumRows == 0 {
			continue
		}
		if err := p.makeRoom(g); err != nil {
			return err
		}
		if p.codec == format.Uncompressed {
			p.codec = f.codec()
		}
		for i, l := range f.leaves {
			if p.rows == 0 {
				p.columns = append(p.columns, newChunkWriter(l, p.codec, min(1<<20, max(16<<10, groupBytes/4/len(f.leaves)))))
			}
			if err := readChunk(file, l, g.Columns[i], p.columns[i].add); err != nil {
				return err
			}
		}
		p.rows += g.NumRows
	}
	return nil
}

// makeRoom ends the row group, and the piece, if the next rows would overfill them.
func (p *parquetRewriter) makeRoom(next format.RowGroup) error {
	var gathered, coming int64
	for _, c := range p.columns {
		gathered += c.size()
	}
	for _, c := range next.Columns {
		coming += c.MetaData.TotalCompressedSize
	}
	footerBytes := int64(len(p.model.opening) + 100*len(next.Columns)*(len(p.groups)+1))
	full := p.out.size+gathered+coming+footerBytes > p.out.limit
	if !full && gathered+coming <= groupBytes {
		return nil
	}
	if err := p.endGroup(); err != nil || !full || 2*p.out.size < p.out.limit {
		return err
	}
	return p.finish()
}

func (p *parquetRewriter) endGroup() error {
	if p.out.size == 0 {
		_, _ = io.WriteString(p.out, magic)
	}
	if p.rows == 0 {
		return p.out.failure()
	}
	g := format.RowGroup{NumRows: p.rows, FileOffset: p.out.size, Ordinal: int16(len(p.groups))}
	for _, c := range p.columns {
		chunk, err := c.writeTo(p.out)
		if err != nil {
			return err
		}
		g.Columns = append(g.Columns, chunk)
		g.TotalByteSize += chunk.MetaData.TotalUncompressedSize
		g.TotalCompressedSize += chunk.MetaData.TotalCompressedSize
	}
	p.groups, p.columns, p.rows = append(p.groups, footer.Store(g)), nil, 0
	return nil
}

// finish writes a piece even of no rows, since readers take the schema from it.
func (p *parquetRewriter) finish() error {
	if p.model == nil {
		return nil
	}
	if err := p.endGroup(); err != nil {
		return err
	}
	_, _ = p.out.Write(p.model.footerFor(p.groups))
	p.groups = nil
	return p.out.commit()
}
