package inspect

import (
	"fmt"
	"math"
)

// MB is the unit of block sizes.
const MB = 1 << 20

// Statistics describe some files' sizes, in bytes.
type Statistics struct {
	Bytes, Max, Min, Mean int64
	// Histogram counts the files up to each quarter of a block, edge included, and then the larger ones.
	Histogram [5]int
	// Deviation is the sample standard deviation.
	Deviation int64
	// FromBlock is the root mean square of size minus block, and BlockShare is that over the block.
	FromBlock  int64
	BlockShare float64
	// Small are the files below both the mean and a quarter of a block.
	Small []File
}

// measure takes files in order of size, largest first.
func measure(files []File, block int64) (s Statistics) {
	if len(files) == 0 {
		return s
	}
	for _, f := range files {
		s.Bytes += f.Size
		s.Histogram[min(max(4*f.Size-1, 0)/block, 4)]++
	}
	n := float64(len(files))
	mean := float64(s.Bytes) / n
	var fromMean, fromBlock float64
	for i, f := range files {
		size := float64(f.Size)
		fromMean += (size - mean) * (size - mean)
		fromBlock += (size - float64(block)) * (size - float64(block))
		if s.Small == nil && size < mean && 4*f.Size < block {
			s.Small = files[i:]
		}
	}
	s.Max, s.Min, s.Mean = files[0].Size, files[len(files)-1].Size, int64(mean)
	s.Deviation = int64(math.Sqrt(fromMean / max(n-1, 1)))
	fromBlock = math.Sqrt(fromBlock / n)
	s.FromBlock, s.BlockShare = int64(fromBlock), fromBlock/float64(block)
	return s
}

// Size writes a number of bytes in units of 1,024, truncated.
func Size(bytes int64) string {
	switch {
	case bytes < 1<<10:
		return fmt.Sprintf("%d B", bytes)
	case bytes < MB:
		return fmt.Sprintf("%d KB", bytes>>10)
	case bytes < 10<<30:
		return fmt.Sprintf("%d MB", bytes>>20)
	}
	return fmt.Sprintf("%d GB", bytes>>30)
}
