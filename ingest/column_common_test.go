package ingest

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestDigitsInAWordAreReadAsTheyAreOneByOne(t *testing.T) {
	for _, digits := range []string{"00000000", "99999999", "12345678"} {
		for changed := range 8 * 256 {
			text := []byte(digits)
			text[changed/256] = byte(changed)
			for length := 1; length <= 8; length++ {
				want, wantOK := parseDigits(text[:length], 8)
				got, ok := parseDigitsInWord(le.Uint64(text), length)
				require.True(t, ok == wantOK && (!ok || got == want), "%q gives %d, %t", text[:length], got, ok)
			}
		}
	}
}
