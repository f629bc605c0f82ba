package parquetio

import (
	"encoding/binary"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/parquet-go/parquet-go/bloom"
	"github.com/parquet-go/parquet-go/format"

	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/io/parquetio/internal/decode"
	"github.com/keel/keel/internal/io/parquetio/internal/meta"
	"github.com/keel/keel/internal/io/skip"
	"github.com/keel/keel/types"
)

// summary is the [skip.Summary] of a row group, whose rows it counts from 0.
type summary struct {
	*selection
	group *meta.RowGroup
	// file gives the page indexes and bloom filters. It is nil to go by the footer alone. A failure to read either is
	// left for the reading of the rows to report.
	file  io.ReaderAt
	pages map[*meta.Node][]skip.Zone
}

// leaf finds where a column is stored. It is nil if the file lacks the column, which is then null.
func (s *summary) leaf(column skip.Column) *meta.Node {
	node, wanted := s.columns[column.Position], s.wanted[column.Position].Type
	if node == nil {
		return nil
	}
	for _, name := range column.Fields {
		field := slices.IndexFunc(wanted.Fields, func(f types.Field) bool { return strings.EqualFold(f.Name, name) })
		at := spelling.MatchFields(wanted.Fields, node.Type.Fields)[field]
		if at < 0 {
			return nil
		}
		node, wanted = node.Children[at], wanted.Fields[field].Type
	}
	return node
}

// Zones implements [skip.Summary].
func (s *summary) Zones(column skip.Column) ([]skip.Zone, types.Type) {
	all := skip.Span{End: s.group.Rows}
	leaf := s.leaf(column)
	if leaf == nil {
		return []skip.Zone{{Span: all, OnlyNulls: true}}, types.Void
	}
	if zones := s.pageZones(leaf); zones != nil {
		return zones, leaf.Type
	}
	return []skip.Zone{s.zone(leaf, all, s.group.Chunks[leaf.Index].Statistics)}, leaf.Type
}

func (s *summary) pageZones(leaf *meta.Node) []skip.Zone {
	chunk := &s.group.Chunks[leaf.Index]
	zones, known := s.pages[leaf]
	if known || s.file == nil || chunk.ColumnIndex.Size == 0 || chunk.DataPages == 1 {
		return zones
	}
	if pages, _ := meta.ReadOffsetIndex(s.file, chunk, s.group.Rows); len(pages) > 1 {
		statistics, _ := meta.ReadColumnIndex(s.file, chunk, len(pages))
		pages = append(pages, meta.PageLocation{FirstRow: s.group.Rows})
		for i, page := range statistics {
			zones = append(zones, s.zone(leaf, skip.Span{First: pages[i].FirstRow, End: pages[i+1].FirstRow}, page))
		}
	}
	s.pages[leaf] = zones
	return zones
}

func (s *summary) zone(leaf *meta.Node, rows skip.Span, statistics meta.Statistics) skip.Zone {
	zone := skip.Zone{Span: rows, NoNulls: leaf.Defined == 0}
	if leaf.Type.Kind == types.KindVoid {
		return skip.Zone{Span: rows, OnlyNulls: true}
	}
	// A zero without bounds may be the blank of a writer that counted nothing.
	if statistics.Nulls > 0 || statistics.Nulls == 0 && statistics.Min != nil {
		zone.NoNulls, zone.OnlyNulls = statistics.Nulls == 0, statistics.Nulls == rows.End-rows.First
	}
	if !s.trustsBounds(leaf, statistics) {
		return zone
	}
	low, hasLow := decode.Bound(leaf, statistics.Min)
	high, hasHigh := decode.Bound(leaf, statistics.Max)
	if hasLow && hasHigh && (!leaf.Type.IsFloating() || !math.IsNaN(low.Float()) && !math.IsNaN(high.Float())) {
		zone.Min, zone.Max = low, high
	}
	return zone
}

// trustsBounds reports whether the writer ordered the values as Keel does.
func (s *summary) trustsBounds(leaf *meta.Node, statistics meta.Statistics) bool {
	isBytes := leaf.Physical >= format.ByteArray
	switch {
	case leaf.Unordered || leaf.Physical == format.Int96:
		return false
	case isBytes && leaf.IsDecimal && strings.HasPrefix(s.footer.CreatedBy, "parquet-cpp version"):
		return false // Arrow before 4.0, which compared every byte of a decimal as signed
	case isBytes || leaf.Unsigned:
		return leaf.TypeOrdered && !statistics.Signed
	}
	return true
}

// mostBloomProbes bounds the small reads that are spent on ruling out one chunk.
const mostBloomProbes = 32

// MayHold implements [skip.Summary].
func (s *summary) MayHold(column skip.Column, values []types.Value) bool {
	leaf := s.leaf(column)
	if s.file == nil || leaf == nil || len(values) > mostBloomProbes {
		return true
	}
	// parquet-go's filters lack the values that came after a dictionary overflowed.
	if strings.Contains(s.footer.CreatedBy, "parquet-go") {
		return true
	}
	bits, _ := s.footer.ReadBloomFilter(s.file, &s.group.Chunks[leaf.Index])
	return bits.Size == 0 || slices.ContainsFunc(values, func(value types.Value) bool {
		plain, ok := plainValue(leaf, value)
		if !ok {
			return true
		}
		filter := io.NewSectionReader(s.file, bits.Offset, bits.Size)
		found, err := bloom.CheckSplitBlock(filter, bits.Size, xxhash.Sum64(plain))
		return found || err != nil
	})
}

// plainValue returns the bytes that a bloom filter hashes, for the types in which equal values have equal bytes.
func plainValue(leaf *meta.Node, value types.Value) (_ []byte, ok bool) {
	switch {
	case leaf.Julian || leaf.Unsigned || leaf.Unit != 0:
		return nil, false
	case leaf.Physical == format.Int32 || leaf.Physical == format.Int64:
		return binary.LittleEndian.AppendUint64(nil, uint64(value.Low))[:leaf.Width], true
	}
	return []byte(value.Text), leaf.Physical == format.ByteArray && !leaf.IsDecimal
}
