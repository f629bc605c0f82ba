// Package meta reads what a Parquet file says about itself: its footer, page headers and indexes.
//
// Field ids are those of parquet.thrift. Every offset and count that is returned has been checked against the file.
package meta

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"unsafe"

	"github.com/parquet-go/parquet-go/format"

	"github.com/keel/keel/internal/base/memory"
)

const (
	magic          = "PAR1"
	encryptedMagic = "PARE"
	trailerSize    = 8
	// likelyFooter is how much of a file's end is read in the hope that it holds the whole footer.
	likelyFooter = 16 << 10
	maxFooter    = 256 << 20
)

// File is a file's footer. It is not changed once read.
type File struct {
	// Root is a struct of the file's columns, and Leaves are its primitive parts, in the order of their chunks.
	Root   *Node
	Leaves []*Node
	Groups []RowGroup
	// DataEnd is where the footer starts.
	DataEnd   int64
	CreatedBy string
	// Properties are the footer's keys and values.
	Properties map[string]string
	// StatesCalendar is set if the footer says in which calendar its old dates are, as only Spark's do.
	StatesCalendar bool
	// HasFieldIDs is set if any column, or part of one, has a field ID.
	HasFieldIDs bool
	// Footprint is about how many bytes of memory all this takes.
	Footprint int
}

// RowGroup is a run of rows, with a chunk for each leaf.
type RowGroup struct {
	FirstRow, Rows int64
	Chunks         []Chunk
}

// Extent is a range of a file's bytes. The zero Extent is absent.
type Extent struct{ Offset, Size int64 }

// Chunk is one leaf's pages in one row group.
type Chunk struct {
	Extent
	Codec format.CompressionCodec
	// DataPages is 0 if the writer does not say.
	DataPages int32
	// Values counts nulls and empty lists too.
	Values       int64
	Uncompressed int64
	// TextBytes is the length of all byte arrays when decoded, or 0 if the writer does not say.
	TextBytes int64
	Statistics
	ColumnIndex, OffsetIndex Extent
	// BloomFilter is the offset of the filter's header, or 0.
	BloomFilter int64
}

// Statistics describe the values of a chunk or a page.
type Statistics struct {
	// Min and Max are bounds in the plain encoding, or nil.
	Min, Max []byte
	// Nulls is negative if the writer does not say.
	Nulls int64
	// Signed marks bounds from the old fields, which writers filled by signed comparison whatever the type.
	Signed bool
}

// Read reads the footer of a file of the given size.
func Read(file io.ReaderAt, size int64) (*File, error) {
	footer, err := readFooter(file, size)
	if err != nil {
		return nil, err
	}
	f := &File{DataEnd: size - trailerSize - int64(len(footer))}
	if err := f.parse(footer); err != nil {
		return nil, fmt.Errorf("its footer cannot be used: %w", err)
	}
	f.HasFieldIDs = f.Root.hasFieldIDs()
	f.Footprint = len(footer) + len(f.Leaves)*int(unsafe.Sizeof(Node{})+uintptr(len(f.Groups))*unsafe.Sizeof(Chunk{}))
	return f, nil
}

// ReadAt fills buffer from the file.
func ReadAt(file io.ReaderAt, buffer []byte, offset int64) error {
	n, err := file.ReadAt(buffer, offset)
	switch {
	case n == len(buffer):
		return nil
	case err == nil || errors.Is(err, io.EOF):
		return errors.New("it is shorter than it was when it was listed")
	}
	return err
}

func readFooter(file io.ReaderAt, size int64) ([]byte, error) {
	if size <= 0 {
		return nil, errors.New("it is empty (0 bytes), which no Parquet file is")
	}
	tail := make([]byte, min(size, likelyFooter))
	if err := ReadAt(file, tail, size-int64(len(tail))); err != nil {
		return nil, err
	}
	if bytes.HasSuffix(tail, []byte(encryptedMagic)) {
		return nil, errEncrypted
	}
	if !bytes.HasSuffix(tail, []byte(magic)) || len(tail) < len(magic)+trailerSize {
		if head := make([]byte, len(magic)); ReadAt(file, head, 0) == nil && string(head) == magic {
			return nil, errors.New("it starts as Parquet but has no footer: it is truncated, or still being written")
		}
		return nil, errors.New("it is not a Parquet file")
	}
	tail, trailer := tail[:len(tail)-trailerSize], tail[len(tail)-trailerSize:]
	length := int64(binary.LittleEndian.Uint32(trailer))
	switch {
	case length > size-trailerSize-int64(len(magic)):
		return nil, fmt.Errorf("it is damaged: it has %d bytes, and claims a footer of %d", size, length)
	case length > maxFooter:
		return nil, fmt.Errorf("its footer of %s is over the limit of %s",
			memory.FormatBytes(length), memory.FormatBytes(maxFooter))
	case length <= int64(len(tail)):
		return bytes.Clone(tail[len(tail)-int(length):]), nil
	}
	footer := make([]byte, length)
	return footer, ReadAt(file, footer, size-trailerSize-length)
}

var errEncrypted = errors.New("it is encrypted, which Keel does not support")

func (f *File) parse(footer []byte) (err error) {
	var elements []element
	var typeOrdered []bool
	properties := map[string]string{}
	c := newCursor(footer)
	for id := range c.fields {
		switch id {
		case 2:
			for range c.items {
				elements = append(elements, c.element())
			}
		case 4:
			for range c.items {
				f.Groups = append(f.Groups, c.rowGroup())
			}
		case 5:
			for range c.items {
				key, value := c.property()
				properties[key] = value
			}
		case 6:
			f.CreatedBy = string(c.bytes())
		case 7:
			for range c.items {
				typeOrdered = append(typeOrdered, c.variant() == 1)
			}
		}
	}
	if c.err != nil {
		return c.err
	}
	if f.Root, f.Leaves, err = buildSchema(elements); err != nil {
		return err
	}
	if len(typeOrdered) == len(f.Leaves) {
		for i, leaf := range f.Leaves {
			leaf.TypeOrdered = typeOrdered[i]
		}
	}
	f.Properties = properties
	f.applySparkProperties(properties)
	return f.checkGroups()
}

func (f *File) checkGroups() error {
	rows := int64(0)
	for i := range f.Groups {
		group := &f.Groups[i]
		if group.Rows < 0 || group.Rows > math.MaxInt64-rows || len(group.Chunks) != len(f.Leaves) {
			return fmt.Errorf("row group %d claims %d rows and %d of the %d columns",
				i, group.Rows, len(group.Chunks), len(f.Leaves))
		}
		if len(f.Leaves) == 0 {
			group.Rows = 0 // nothing vouches for the count
		}
		group.FirstRow = rows
		rows += group.Rows
		if group.Rows == 0 {
			continue
		}
		for j, leaf := range f.Leaves {
			chunk := &group.Chunks[j]
			if chunk.Offset < int64(len(magic)) || !f.holds(chunk.Extent) {
				return fmt.Errorf("column `%s` of row group %d lies outside the file", leaf.Path, i)
			}
			if chunk.Values < group.Rows || chunk.Values > group.Rows && leaf.Repetition == 0 {
				return fmt.Errorf("column `%s` has %d values in the %d rows of row group %d",
					leaf.Path, chunk.Values, group.Rows, i)
			}
			// Tools that copy chunks leave these dangling, and the rows can be read without them.
			if !f.holds(chunk.ColumnIndex) || !f.holds(chunk.OffsetIndex) {
				chunk.ColumnIndex, chunk.OffsetIndex = Extent{}, Extent{}
			}
		}
	}
	return nil
}

func (f *File) holds(e Extent) bool {
	return e.Offset >= 0 && e.Size >= 0 && e.Offset <= f.DataEnd && e.Size <= f.DataEnd-e.Offset
}

func (c *cursor) property() (key, value string) {
	for id := range c.fields {
		switch id {
		case 1:
			key = memory.View(c.bytes())
		case 2:
			value = memory.View(c.bytes())
		}
	}
	return key, value
}

func (c *cursor) rowGroup() (group RowGroup) {
	for id := range c.fields {
		switch id {
		case 1:
			for range c.items {
				group.Chunks = append(group.Chunks, c.chunk())
			}
		case 3:
			group.Rows = c.int64()
		}
	}
	return group
}

func (c *cursor) chunk() (chunk Chunk) {
	described := false
	for id := range c.fields {
		switch id {
		case 1:
			if name := c.bytes(); len(name) > 0 {
				c.fail(fmt.Errorf("it only summarizes other files, such as %q", name))
			}
		case 3:
			c.describeChunk(&chunk)
			described = true
		case 4:
			chunk.OffsetIndex.Offset = c.int64()
		case 5:
			chunk.OffsetIndex.Size = c.int64()
		case 6:
			chunk.ColumnIndex.Offset = c.int64()
		case 7:
			chunk.ColumnIndex.Size = c.int64()
		case 8:
			c.fail(errEncrypted)
		}
	}
	if !described {
		c.fail(errMalformed)
	}
	return chunk
}

func (c *cursor) describeChunk(chunk *Chunk) {
	chunk.Nulls = -1
	dictionary := int64(0)
	for id := range c.fields {
		switch id {
		case 4:
			chunk.Codec = format.CompressionCodec(c.int32())
		case 5:
			chunk.Values = c.int64()
		case 6:
			chunk.Uncompressed = c.int64()
		case 7:
			chunk.Size = c.int64()
		case 9:
			chunk.Offset = c.int64()
		case 11:
			dictionary = c.int64()
		case 12:
			chunk.Statistics = c.statistics()
		case 13:
			for range c.items {
				chunk.DataPages += c.dataPages()
			}
		case 14:
			chunk.BloomFilter = c.int64()
		case 16:
			for id := range c.fields {
				if id == 1 {
					chunk.TextBytes = c.int64()
				}
			}
		}
	}
	if dictionary > 0 && dictionary < chunk.Offset {
		chunk.Offset = dictionary
	}
}

func (c *cursor) dataPages() (count int32) {
	kind := format.DictionaryPage
	for id := range c.fields {
		switch id {
		case 1:
			kind = format.PageType(c.int32())
		case 3:
			count = c.int32()
		}
	}
	if kind != format.DataPage && kind != format.DataPageV2 {
		return 0
	}
	return count
}

func (c *cursor) statistics() Statistics {
	s, old := Statistics{Nulls: -1}, Statistics{Signed: true}
	for id := range c.fields {
		switch id {
		case 1:
			old.Max = c.bytes()
		case 2:
			old.Min = c.bytes()
		case 3:
			s.Nulls = c.int64()
		case 5:
			s.Max = c.bytes()
		case 6:
			s.Min = c.bytes()
		}
	}
	if s.Min == nil || s.Max == nil {
		old.Nulls = s.Nulls
		return old
	}
	return s
}
