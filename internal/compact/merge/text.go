package merge

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/zeebo/xxh3"

	"github.com/baler/baler/internal/codec"
)

const maxLine = 16 << 20

// A packer compresses a piece. After Flush, all that was written has reached the piece.
type packer interface {
	io.WriteCloser
	Flush() error
}

var packers = map[string]func(io.Writer) packer{
	"":        func(w io.Writer) packer { return unpacked{w} },
	"gzip":    func(w io.Writer) packer { return gzip.NewWriter(w) },
	"deflate": func(w io.Writer) packer { return zlib.NewWriter(w) },
	"zstd": func(w io.Writer) packer {
		encoder, _ := zstd.NewWriter(w, zstd.WithEncoderConcurrency(1), zstd.WithZeroFrames(true)) // only an option can fail
		return encoder
	},
}

type unpacked struct{ io.Writer }

func (unpacked) Flush() error { return nil }
func (unpacked) Close() error { return nil }

// A textRewriter copies lines. Each piece has the first file's byte-order mark, header and line ending.
type textRewriter struct {
	textShape
	suffix string
	out    *pieces

	started       bool
	mark, newline string
	packer        packer
	// upTo is the most that the piece can hold once the packer is flushed.
	upTo int64
}

// A line is valid until the next. Its ending is empty at the end of a file.
type line struct {
	text, ending []byte
	// continues and open mean that it starts, or ends, inside quotes.
	continues, open bool
}

// eachLine leaves out the header.
func (t *textRewriter) eachLine(file *io.SectionReader, each func(line) error) error {
	content, err := codec.Open(t.suffix, io.NewSectionReader(file, 0, file.Size()))
	if err != nil {
		return err
	}
	defer content.Close()
	lines := bufio.NewScanner(content)
	lines.Buffer(make([]byte, min(64<<10, 4*file.Size()+1)), maxLine)
	lines.Split(scanWholeLine)
	var q quotes
	for n := 0; lines.Scan(); n++ {
		whole, marked := lines.Bytes(), false
		if n == 0 {
			whole, marked = bytes.CutPrefix(whole, []byte(bom))
		}
		text := bytes.TrimSuffix(bytes.TrimSuffix(whole, []byte("\n")), []byte("\r"))
		l := line{text: text, ending: whole[len(text):], continues: q.maybeOpen()}
		if t.quoted {
			q.scan(text, cmp.Or(t.delimiter, ','))
		}
		if l.open = q.maybeOpen(); !t.started {
			t.adopt(marked, l.ending)
		}
		switch {
		case n == 0 && t.headed && (string(text) != t.first || l.open):
			return Unfit("text whose header is not one whole line")
		case n == 0 && t.headed, len(whole) == 0:
		default:
			if err := each(l); err != nil {
				return err
			}
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return Unfit("text with a line of over 16 MiB")
	}
	if lines.Err() == nil && q.surelyOpen() {
		return Unfit("text that ends inside quotes, which would take in the next file's rows")
	}
	return lines.Err()
}

func scanWholeLine(data []byte, atEOF bool) (int, []byte, error) {
	if end := bytes.IndexByte(data, '\n') + 1; end > 0 {
		return end, data[:end], nil
	}
	if atEOF && len(data) > 0 {
		return len(data), data, nil
	}
	return 0, nil, nil
}

func (t *textRewriter) adopt(marked bool, ending []byte) {
	t.started, t.newline = true, "\n"
	if string(ending) == "\r\n" {
		t.newline = "\r\n"
	}
	if marked {
		t.mark = bom
	}
}

func (t *textRewriter) digest(file *io.SectionReader, d digest) (digest, error) {
	err := t.eachLine(file, func(l line) error {
		if d.rows++; l.continues {
			d.continued++
		}
		d.sum += xxh3.HashSeed(l.text, uint64(d.rows))
		return nil
	})
	return d, err
}

func (t *textRewriter) append(file *io.SectionReader) error {
	if t.packer == nil {
		t.begin()
	}
	return t.eachLine(file, func(l line) error {
		if !l.continues {
			if err := t.makeRoom(int64(len(l.text) + len(t.newline))); err != nil {
				return err
			}
		}
		if t.write(l.text); l.open && bytes.HasSuffix(l.ending, []byte("\n")) {
			t.write(l.ending) // it is part of a value
		} else {
			t.write([]byte(t.newline))
		}
		return t.out.failure()
	})
}

func (t *textRewriter) begin() {
	packed, _ := codec.Of(t.suffix)
	t.packer, t.upTo = packers[packed](t.out), 0
	if packed != "" {
		t.upTo = packingSlack
	}
	if t.write([]byte(t.mark)); t.headed {
		t.write([]byte(t.first + t.newline))
	}
}

// packingSlack is room for a compressed stream's own start and end.
const packingSlack = 64

// write leaves it to the piece to remember a failure.
func (t *textRewriter) write(text []byte) {
	t.upTo += int64(len(text))
	_, _ = t.packer.Write(text)
}

// makeRoom starts another piece if the row would overfill this one.
func (t *textRewriter) makeRoom(row int64) error {
	if t.upTo+row <= t.out.limit {
		return nil
	}
	if err := t.packer.Flush(); err != nil {
		return err
	}
	t.upTo = t.out.size + packingSlack
	if room := t.out.limit - t.upTo; 2*t.out.size < t.out.limit || room >= max(row, t.out.limit/20) {
		return nil
	}
	err := t.finish()
	if err == nil {
		t.begin()
	}
	return err
}

func (t *textRewriter) finish() error {
	if t.packer == nil {
		return nil
	}
	if err := t.packer.Close(); err != nil {
		return err
	}
	return t.out.commit()
}
