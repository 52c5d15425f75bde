package holdings_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/baler/baler/internal/holdings"
	"github.com/baler/baler/internal/schema"
)

func TestAPlanThatWasCarriedOutKeepsTheTableFromLookingOld(t *testing.T) {
	files := []schema.File{{Name: "part-1.parquet", Size: 10}}
	e := holdings.Evidence{
		Own:      &holdings.Holding{Files: files, Changed: 2},
		Recorded: &holdings.Holding{Changed: 1},
		Planned:  &holdings.Holding{Files: files, Changed: 2, Planned: true},
	}
	assert.True(t, e.TableIsBehind(), "the plan's file is not there")
	e.Files = files
	assert.False(t, e.TableIsBehind())
}
