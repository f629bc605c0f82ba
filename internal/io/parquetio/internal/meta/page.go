package meta

import (
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go/format"
)

// PageHeader describes a page of any kind.
type PageHeader struct {
	Kind                     format.PageType
	Compressed, Uncompressed int
	Checksum                 uint32
	HasChecksum              bool
	Values                   int
	Encoding                 format.Encoding
	// These are set in a data page of version 1.
	DefinitionEncoding, RepetitionEncoding format.Encoding
	// These are set in a data page of version 2, whose levels are never compressed.
	DefinitionBytes, RepetitionBytes int
	Stored                           bool
}

// ParsePageHeader reads the header that data starts with, and returns its size. If data ends too soon, the error is
// [io.ErrUnexpectedEOF].
func ParsePageHeader(data []byte) (h PageHeader, size int, err error) {
	h.Kind, h.Compressed = -1, -1
	c := newCursor(data)
	for id := range c.fields {
		switch id {
		case 1:
			h.Kind = format.PageType(c.int32())
		case 2:
			h.Uncompressed = c.int()
		case 3:
			h.Compressed = c.int()
		case 4:
			h.Checksum, h.HasChecksum = uint32(c.int32()), true
		case 5, 7:
			c.pageV1(&h)
		case 8:
			c.pageV2(&h)
		}
	}
	if min(int(h.Kind), h.Compressed, h.Uncompressed, h.Values, h.DefinitionBytes, h.RepetitionBytes) < 0 ||
		h.DefinitionBytes > min(h.Compressed, h.Uncompressed)-h.RepetitionBytes {
		c.fail(errMalformed)
	}
	return h, len(data) - len(c.data), c.err
}

// pageV1 also reads a dictionary page's header, which starts alike.
func (c *cursor) pageV1(h *PageHeader) {
	for id := range c.fields {
		switch id {
		case 1:
			h.Values = c.int()
		case 2:
			h.Encoding = format.Encoding(c.int32())
		case 3:
			h.DefinitionEncoding = format.Encoding(c.int32())
		case 4:
			h.RepetitionEncoding = format.Encoding(c.int32())
		}
	}
}

func (c *cursor) pageV2(h *PageHeader) {
	for id := range c.fields {
		switch id {
		case 1:
			h.Values = c.int()
		case 4:
			h.Encoding = format.Encoding(c.int32())
		case 5:
			h.DefinitionBytes = c.int()
		case 6:
			h.RepetitionBytes = c.int()
		case 7:
			h.Stored = !c.bool()
		}
	}
}

// PageLocation is where a data page starts, in the file and in its row group.
type PageLocation struct{ Offset, FirstRow int64 }

// ReadOffsetIndex returns the data pages of a chunk that has the given rows. It returns none if the chunk has no
// index, or one that describes some other place, as happens when a tool copies chunks.
func ReadOffsetIndex(file io.ReaderAt, chunk *Chunk, rows int64) (pages []PageLocation, err error) {
	c, err := readExtent(file, chunk.OffsetIndex)
	if c == nil {
		return nil, err
	}
	last := PageLocation{Offset: chunk.Offset - 1, FirstRow: -1}
	for id := range c.fields {
		if id != 1 {
			continue
		}
		for range c.items {
			page := c.pageLocation()
			if page.Offset <= last.Offset || page.Offset >= chunk.Offset+chunk.Size ||
				page.FirstRow <= last.FirstRow || page.FirstRow >= rows || pages == nil && page.FirstRow != 0 {
				c.fail(errMalformed)
			}
			pages = append(pages, page)
			last = page
		}
	}
	if c.err != nil {
		pages = nil
	}
	return pages, nil
}

func (c *cursor) pageLocation() (page PageLocation) {
	for id := range c.fields {
		switch id {
		case 1:
			page.Offset = c.int64()
		case 3:
			page.FirstRow = c.int64()
		}
	}
	return page
}

// ReadColumnIndex returns the statistics of each of a chunk's pages, or none if it has no index for that many.
func ReadColumnIndex(file io.ReaderAt, chunk *Chunk, pages int) ([]Statistics, error) {
	c, err := readExtent(file, chunk.ColumnIndex)
	if c == nil {
		return nil, err
	}
	all, unbounded := make([]Statistics, pages), make([]bool, pages)
	for i := range all {
		all[i].Nulls = -1
	}
	each := func(read func(page int)) {
		page := 0
		for range c.items {
			if page < pages {
				read(page)
			}
			page++
		}
		if page != pages {
			c.fail(errMalformed)
		}
	}
	for id := range c.fields {
		switch id {
		case 1:
			each(func(page int) { unbounded[page] = c.bool() })
		case 2:
			each(func(page int) { all[page].Min = c.bytes() })
		case 3:
			each(func(page int) { all[page].Max = c.bytes() })
		case 5:
			each(func(page int) { all[page].Nulls = c.int64() })
		}
	}
	for page := range all {
		if unbounded[page] {
			all[page].Min, all[page].Max = nil, nil
		}
	}
	if c.err != nil {
		all = nil
	}
	return all, nil
}

func readExtent(file io.ReaderAt, extent Extent) (*cursor, error) {
	if extent.Size == 0 || extent.Size > maxIndex {
		return nil, nil
	}
	data := make([]byte, extent.Size)
	if err := ReadAt(file, data, extent.Offset); err != nil {
		return nil, fmt.Errorf("reading a page index: %w", err)
	}
	return newCursor(data), nil
}

const (
	maxIndex       = 16 << 20
	maxBloomHeader = 64
	bloomBlock     = 32
)

// ReadBloomFilter returns where the bits of a chunk's bloom filter are. They are absent unless it is of the one kind
// that the format defines: split blocks, XXH64, uncompressed.
func (f *File) ReadBloomFilter(file io.ReaderAt, chunk *Chunk) (bits Extent, err error) {
	if chunk.BloomFilter <= 0 || chunk.BloomFilter >= f.DataEnd {
		return Extent{}, nil
	}
	header := make([]byte, min(maxBloomHeader, f.DataEnd-chunk.BloomFilter))
	if err := ReadAt(file, header, chunk.BloomFilter); err != nil {
		return Extent{}, err
	}
	c, usual := newCursor(header), 0
	for id := range c.fields {
		switch {
		case id == 1:
			bits.Size = int64(c.int32())
		case id <= 4 && c.variant() == 1:
			usual++
		}
	}
	bits.Offset = chunk.BloomFilter + int64(len(header)-len(c.data))
	if c.err != nil || usual != 3 || bits.Size%bloomBlock != 0 || !f.holds(bits) {
		return Extent{}, nil
	}
	return bits, nil
}
