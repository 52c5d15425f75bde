package feedtest

import (
	"fmt"
	"math"
	"slices"
)

// CheckSizes says how the files of a partition break the promise of their sizes, if they do.
func CheckSizes(sizes []int64, flushSize int64, oneGo bool) error {
	var shares []float64
	for _, size := range slices.Sorted(slices.Values(sizes)) {
		shares = append(shares, float64(size)/float64(flushSize))
	}
	switch n := len(shares); {
	case n > 0 && shares[n-1] > 1.28:
		return fmt.Errorf("a file is too large: %.2f", shares)
	case n > 1 && (shares[1] < 0.6 || oneGo && shares[0] < 0.6):
		return fmt.Errorf("a file is too small: %.2f", shares)
	case n >= 5 && math.Abs((shares[n/2]+shares[(n-1)/2])/2-1) > 0.05:
		return fmt.Errorf("the median is off: %.2f", shares)
	default:
		return nil
	}
}
