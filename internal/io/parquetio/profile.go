package parquetio

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/parquet-go/parquet-go/format"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/io/parquetio/internal/meta"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// Profile implements [dataset.Profiler], with the bounds of each row group and the dictionary of the first.
func (Reader) Profile(file dataset.File, columns types.Schema) [][]plan.Profile {
	footer, err := footerOf(file)
	if err != nil {
		return nil
	}
	// A few row groups of a large footer stand for all, since each must be read again.
	numbers := vector.Sequence(nil, 0, len(footer.Groups))
	if footer.IsLarge() {
		numbers = list.Spread(numbers, profiledGroups)
	}
	positions, profiles := spelling.MatchFields(columns, footer.Root.Type.Fields), make([][]plan.Profile, len(columns))
	for _, number := range numbers {
		group, err := footer.Group(file, int(number))
		if err != nil {
			return nil
		}
		for i, at := range positions {
			if at < 0 || !footer.Root.Children[at].IsLeaf() || !footer.Root.Children[at].Type.Equal(columns[i].Type) {
				continue
			}
			leaf := footer.Root.Children[at]
			chunk := &group.Chunks[leaf.Index]
			p := plan.Profile{Least: boundAsNumber(leaf, chunk.Min), Most: boundAsNumber(leaf, chunk.Max)}
			p.HasRange = p.Least <= p.Most && !math.IsInf(p.Most-p.Least, 0)
			if number == 0 && file.IsLocal() {
				p.Distinct = dictionaryEntries(file, chunk)
			}
			profiles[i] = append(profiles[i], p)
		}
	}
	return profiles
}

const profiledGroups = 4

// boundAsNumber returns NaN for a bound that is absent, or is not of a plain number.
func boundAsNumber(leaf *meta.Node, bound []byte) float64 {
	switch {
	case leaf.Unsigned:
	case leaf.Physical == format.Int32 && len(bound) == 4:
		return float64(int32(binary.LittleEndian.Uint32(bound)))
	case leaf.Physical == format.Int64 && len(bound) == 8:
		number := float64(int64(binary.LittleEndian.Uint64(bound)))
		if leaf.Unit != 0 {
			number *= float64(leaf.Unit) / float64(time.Microsecond)
		}
		return number
	case leaf.Physical == format.Double && len(bound) == 8:
		return math.Float64frombits(binary.LittleEndian.Uint64(bound))
	}
	return math.NaN()
}

// dictionaryEntries counts the values of a chunk whose dictionary likely holds all that the column has. It is 0 if
// they hardly repeat, or if the dictionary is near the size at which writers give it up.
func dictionaryEntries(file dataset.File, chunk *meta.Chunk) float64 {
	const headerBytes, leastRepeats, fullDictionary = 64, 4, 900 << 10
	start := make([]byte, headerBytes)
	n, _ := file.ReadAt(start, chunk.Offset) // too few bytes fail to parse
	header, _, err := meta.ParsePageHeader(start[:n])
	if err != nil || header.Kind != format.DictionaryPage {
		return 0
	}
	if header.Uncompressed > fullDictionary || int64(header.Values)*leastRepeats > chunk.Values {
		return 0
	}
	return float64(header.Values)
}
