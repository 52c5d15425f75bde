package state

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/baler/baler/buffer"
)

// ErrMisfit is the damage that no salvage mends: the buffered rows are sound, but of no use to the table.
var ErrMisfit = fmt.Errorf("%w: its rows do not fit the table", buffer.ErrDamaged)

// OpenBuffer opens the buffer, which must be closed, and repairs it if need be.
func (s *State) OpenBuffer() error {
	if err := s.RequireHold(); err != nil {
		return err
	}
	b, err := buffer.Open(s.bufferOptions())
	if errors.Is(err, buffer.ErrDamaged) {
		return s.Repair(err)
	}
	return s.use(b, err)
}

// CloseBuffer does nothing if it is closed.
func (s *State) CloseBuffer() (err error) {
	s.change(func() {
		if s.buffer != nil {
			err, s.buffer = s.buffer.Close(), nil
		}
	})
	return err
}

// Repair opens the buffer, which must be closed, and gives up as little of it as the damage allows.
func (s *State) Repair(damage error) error {
	switch {
	case errors.Is(damage, buffer.ErrSpoolDamaged):
		if err := s.OpenBuffer(); err != nil {
			return err
		}
		if err := s.Buffer().CheckSpools(); err != nil {
			return errors.Join(err, s.CloseBuffer())
		}
		s.tellOfRepairs()
		return nil
	case errors.Is(damage, ErrMisfit):
		s.common.Log.Warn("rebuilding the state from the table and the drops; buffered rows come back only if their drops exist",
			"cause", damage, "old_state", s.damagedDir())
		if err := buffer.SetAside(s.fs); err != nil {
			return err
		}
		return s.OpenBuffer()
	}
	s.common.Log.Warn("rebuilding the state from the table, the spool files and the drops", "cause", damage, "old_state", s.damagedDir())
	return s.use(buffer.Salvage(s.bufferOptions()))
}

func (s *State) bufferOptions() buffer.Options {
	return buffer.Options{FS: s.fs, Now: s.common.Now, Intercept: s.common.Intercept}
}

// use takes the result of opening the buffer.
func (s *State) use(b *buffer.Buffer, err error) error {
	if err != nil {
		return fmt.Errorf("open the state %s: %w", s.dir, err)
	}
	s.change(func() { s.buffer = b })
	s.tellOfRepairs()
	return nil
}

func (s *State) damagedDir() string { return filepath.Join(s.dir, "damaged") }

func (s *State) tellOfRepairs() {
	r, log := s.Buffer().Repairs(), s.common.Log
	if r.Salvaged > 0 {
		log.Info("took in rows from spool files that the database did not know", "rows", r.Salvaged)
	}
	if len(r.Damaged) > 0 {
		log.Warn("spool files are missing or damaged; what the table lacks of their rows is read again from the drops",
			"files", len(r.Damaged), "first", r.Damaged[0], "unreadable_rows", r.Unreadable, "kept_in", filepath.Join(s.damagedDir(), "spool"))
	}
}
