package rejects

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/baler/baler/internal/storage"
)

// ErrDamaged means that a part of the log is lost. All that is still sound has been read.
var ErrDamaged = errors.New("the log of rejects is damaged")

// A reading goes through the log once.
type reading struct {
	// visit is given each sound entry, with its position. Later entries never move those.
	visit    func(position int, e *Entry) error
	position int
	// damaged says that some of the file in hand was unsound.
	damaged bool
}

// each visits the sound entries of some files in order. It returns ErrDamaged only after the last.
func each(table storage.FS, found []file, visit func(position int, e *Entry) error) error {
	r := &reading{visit: visit}
	var losses []string
	next := 1
	for _, f := range found {
		if f.number > next {
			losses = append(losses, missing(next, f))
		}
		next = f.number + 1
		content, err := f.load(table)
		if err == nil {
			err = r.file(content)
		}
		if err != nil {
			return err
		}
		if r.damaged {
			losses = append(losses, f.Name+" does not read back whole")
		}
	}
	if len(losses) > 0 {
		return fmt.Errorf("%w: in %s/%s, %s", ErrDamaged, table, Dir, strings.Join(losses, ", and "))
	}
	return nil
}

// missing describes the gap from a number up to a file, whose version the lost ones are taken to have had.
func missing(from int, after file) string {
	first := fmt.Sprintf(nameFormat, from, after.version)
	if from == after.number-1 {
		return first + " is missing"
	}
	return fmt.Sprintf("%s to "+nameFormat+" are missing", first, after.number-1, after.version)
}

// file unpacks each member twice: to check it, and then to use it. So its text is never all in memory.
func (r *reading) file(content []byte) error {
	members, state := unseal(content)
	r.damaged = state == broken
	var u unpacker
	text := bufio.NewReader(nil)
	for len(members) > 0 {
		member, rest, sound := u.cut(members)
		members = rest
		if !sound {
			r.damaged = true
			continue
		}
		if _, err := u.open(member); err != nil {
			return err
		}
		text.Reset(&u)
		if err := r.member(text); err != nil {
			return err
		}
	}
	return nil
}

func (r *reading) member(text *bufio.Reader) error {
	headers := sharedHeaders{}
	for {
		line, err := text.ReadBytes('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if len(line) == 0 {
			return nil
		}
		e := new(Entry)
		if json.Unmarshal(line, e) != nil || !headers.restore(e) {
			r.damaged = true
			continue
		}
		if err := r.visit(r.position, e); err != nil {
			return err
		}
		r.position++
	}
}
