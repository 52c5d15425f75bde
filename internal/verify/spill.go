package verify

import (
	"errors"
	"fmt"

	"github.com/baler/baler/internal/spill"
)

var errCrowdedKey = errors.New("one key has about a million copies or more, too many to compare; check dedup.key")

// spilledRecords holds records until all those of a key can be compared in memory.
type spilledRecords struct{ *spill.Spill }

func newSpilledRecords(dir string, memory int) spilledRecords {
	size := func(header []byte) int { return record(header).size() }
	return spilledRecords{spill.New(spill.Options{Dir: dir, Memory: memory, HeaderSize: headerSize, Size: size})}
}

// add takes records end to end.
func (s spilledRecords) add(records []byte) error { return withAdvice(s.AddAll(records)) }

// drain visits records end to end, some keys at a time.
func (s spilledRecords) drain(visit func(records []byte) error) error {
	return withAdvice(s.Drain(func(share *spill.Share) error {
		records, inMemory := share.Records()
		if !inMemory {
			return errCrowdedKey
		}
		return visit(records)
	}))
}

func withAdvice(err error) error {
	if _, unwritten := errors.AsType[*spill.WriteError](err); unwritten {
		return fmt.Errorf("%w; name a folder with more room in --temp-dir, or verify a shorter range", err)
	}
	return err
}
