package decode

import (
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/io/internal/packed"
	"github.com/keel/keel/internal/io/orcio/internal/codec"
	"github.com/keel/keel/internal/io/orcio/internal/meta"
)

// NodeBytes is about what the small buffers of a node take, however few its values.
const NodeBytes = 32 << 10

// divide cuts the columns into bands, if there is no room for a chunk of each stream.
func (s *Stripe) divide(columns []*Column) {
	costs := list.Map(columns, func(column *Column) (bytes int64) {
		column.Walk(func(c *Column) { bytes += s.holds(c) })
		return bytes
	})
	if len(packed.Divide(costs, s.Room+s.Room/4)) == 1 {
		return
	}
	first := 0
	for _, end := range packed.Divide(costs, s.Room) {
		s.bands, first = append(s.bands, columns[first:end]), end
	}
}

// holds estimates the memory that reading a node takes.
func (s *Stripe) holds(c *Column) int64 {
	layout, block, size := &s.layouts.Columns[c.ID], int64(s.Footer.BlockBytes), int64(min(s.Size(c), 1<<40))
	if s.Footer.Codec == codec.None {
		block = plainChunk
	}
	bytes := int64(NodeBytes)
	for kind, stream := range layout.Streams[:meta.RowIndex] {
		// A buffer is a little larger than a block, and is then rounded up.
		chunk := 2 * block
		if stream.Size < block/16 {
			const highRatio = 256
			chunk = 2 * min(block, size, highRatio*stream.Size)
		}
		if meta.StreamKind(kind) == meta.DictionaryData && stream.Size > 0 {
			const usualRatio = 8 // one that is large by itself is better spilled alone
			chunk += min(usualRatio*stream.Size+layout.DictionarySize*int64(vector.String.Width()), size, s.Room/8)
		}
		bytes += chunk + min(stream.Size, block)
	}
	return bytes
}

func (s *Stripe) readBands(first, end int64, push func(*vector.Batch) error) error {
	bands := packed.NewBands(s.Job, s.Scope)
	defer bands.Close()
	for _, columns := range s.bands {
		if err := s.spillBand(bands, columns, first, end); err != nil {
			return err
		}
	}
	for row := first; row < end; {
		batch, err := bands.Next()
		if err == nil {
			row += int64(batch.Len)
			err = s.cutter.Cut(batch, batch.Columns, push)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Stripe) spillBand(bands *packed.Bands, columns []*Column, first, end int64) error {
	size := 0.0
	for _, column := range columns {
		column.Walk(func(c *Column) { size += s.Size(c) })
	}
	band := &Stripe{Source: s.Source, layouts: s.layouts, batchBytes: s.shareOf(size, len(s.bands))}
	band.Scope = s.Scope.Child("reading ORC")
	defer band.Scope.Close()
	defer band.Close()
	err := band.openColumns(columns)
	if err == nil && first > 0 {
		err = band.LoadIndexes()
	}
	if err == nil {
		err = band.Expect(first, end)
	}
	bands.Start()
	// All bands end their batches at the same rows, where they can.
	for step := int64(s.BatchRows); first < end && err == nil; first += step {
		err = band.Read(first, min(first+step, end), bands.Push)
	}
	return err
}
