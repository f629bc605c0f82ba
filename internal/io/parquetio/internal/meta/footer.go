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
	"slices"
	"strings"
	"sync"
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
)

// Keel is what Keel's files say that they were created by. It has the form that parquet-java must parse before it
// trusts the statistics of strings.
const Keel = "keel version 1.0.0 (build 1)"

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
	// Schema is where the list of the schema's elements is encoded.
	Schema Extent

	// encoded is the footer, unless it is large.
	encoded []byte
}

// IsLarge reports whether the chunks were left in the file, for [File.Group] to read.
func (f *File) IsLarge() bool { return f.encoded == nil }

// RowGroup is a run of rows, with a chunk for each leaf.
type RowGroup struct {
	FirstRow, Rows int64
	// Bytes is the size of all chunks, and Encoded is where the footer describes them.
	Bytes   int64
	Encoded Extent
	// Chunks is nil among the Groups of a large footer.
	Chunks []Chunk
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
	// DictionaryBytes is the size of the dictionary's page in the file, or 0 if the writer does not say.
	DictionaryBytes int64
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

// Read reads the whole footer of a file of the given size.
func Read(file io.ReaderAt, size int64) (*File, error) {
	return ReadWithin(file, size, math.MaxInt64, nil)
}

// ReadWithin is Read, but a footer of over so many bytes is large: it is read through a window, and its chunks are not
// kept. Turn, unless it is nil, is held meanwhile.
func ReadWithin(file io.ReaderAt, size, most int64, turn sync.Locker) (*File, error) {
	tail, length, err := readTail(file, size)
	if err != nil {
		return nil, err
	}
	f := &File{DataEnd: size - trailerSize - length}
	c := newCursor(nil)
	c.file, c.rest = file, Extent{f.DataEnd, length}
	switch {
	case length > most && turn != nil:
		turn.Lock()
		defer turn.Unlock()
	case length > most:
	case length <= int64(len(tail)):
		f.encoded = bytes.Clone(tail[len(tail)-int(length):])
	default:
		f.encoded = make([]byte, length)
		if err := ReadAt(file, f.encoded, f.DataEnd); err != nil {
			return nil, err
		}
	}
	if !f.IsLarge() {
		c.data, c.rest = f.encoded, Extent{Offset: f.DataEnd + length}
	}
	if err := f.parse(c); err != nil {
		return nil, unusable(err)
	}
	f.HasFieldIDs = f.Root.hasFieldIDs()
	f.Footprint += len(f.encoded) + len(f.Leaves)*int(unsafe.Sizeof(Node{})) + len(f.Groups)*int(unsafe.Sizeof(RowGroup{}))
	if !f.IsLarge() {
		f.Footprint += len(f.Leaves) * len(f.Groups) * int(unsafe.Sizeof(Chunk{}))
	}
	return f, nil
}

func unusable(err error) error { return fmt.Errorf("its footer cannot be used: %w", err) }

// Encoded returns a part of the footer as the file has it.
func (f *File) Encoded(file io.ReaderAt, part Extent) ([]byte, error) {
	if !f.IsLarge() {
		return f.encoded[part.Offset-f.DataEnd:][:part.Size:part.Size], nil
	}
	encoded := make([]byte, part.Size)
	return encoded, ReadAt(file, encoded, part.Offset)
}

// Group returns a row group with its chunks.
func (f *File) Group(file io.ReaderAt, number int) (*RowGroup, error) {
	if !f.IsLarge() {
		return &f.Groups[number], nil
	}
	return f.loadGroup(f.cursorAt(file, number, number), number, nil)
}

// EachGroup lends every row group with its chunks, in few reads of the file.
func (f *File) EachGroup(file io.ReaderAt, use func(*RowGroup)) error {
	if !f.IsLarge() || len(f.Groups) == 0 {
		for i := range f.Groups {
			use(&f.Groups[i])
		}
		return nil
	}
	c := f.cursorAt(file, 0, len(f.Groups)-1)
	var chunks []Chunk
	for i := range f.Groups {
		group, err := f.loadGroup(c, i, chunks)
		if err != nil {
			return err
		}
		use(group)
		chunks = group.Chunks
	}
	return nil
}

func (f *File) cursorAt(file io.ReaderAt, first, last int) *cursor {
	start, end := f.Groups[first].Encoded.Offset, f.Groups[last].Encoded.Offset+f.Groups[last].Encoded.Size
	return &cursor{file: file, rest: Extent{start, end - start}}
}

// loadGroup decodes the next row group into a buffer of chunks.
func (f *File) loadGroup(c *cursor, number int, buffer []Chunk) (*RowGroup, error) {
	c.next = kindStruct
	group, known := c.rowGroup(slices.Grow(buffer[:0], len(f.Leaves))), &f.Groups[number]
	switch {
	case c.err != nil:
		return nil, unusable(c.err)
	case group.Encoded != known.Encoded || len(group.Chunks) != len(f.Leaves):
		return nil, unusable(fmt.Errorf("row group %d has %d of the %d columns", number, len(group.Chunks), len(f.Leaves)))
	}
	group.FirstRow, group.Rows = known.FirstRow, known.Rows
	if err := f.checkChunks(&group, number); err != nil {
		return nil, unusable(err)
	}
	return &group, nil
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

// readTail returns the last bytes before the trailer, and the length of the footer.
func readTail(file io.ReaderAt, size int64) (tail []byte, length int64, _ error) {
	if size <= 0 {
		return nil, 0, errors.New("it is empty (0 bytes), which no Parquet file is")
	}
	tail = make([]byte, min(size, likelyFooter))
	if err := ReadAt(file, tail, size-int64(len(tail))); err != nil {
		return nil, 0, err
	}
	if bytes.HasSuffix(tail, []byte(encryptedMagic)) {
		return nil, 0, errEncrypted
	}
	if !bytes.HasSuffix(tail, []byte(magic)) || len(tail) < len(magic)+trailerSize {
		if head := make([]byte, len(magic)); ReadAt(file, head, 0) == nil && string(head) == magic {
			return nil, 0, errors.New("it starts as Parquet but has no footer: it is truncated, or still being written")
		}
		return nil, 0, errors.New("it is not a Parquet file")
	}
	tail, trailer := tail[:len(tail)-trailerSize], tail[len(tail)-trailerSize:]
	length = int64(binary.LittleEndian.Uint32(trailer))
	if length > size-trailerSize-int64(len(magic)) {
		return nil, 0, fmt.Errorf("it is damaged: it has %d bytes, and claims a footer of %d", size, length)
	}
	return tail, length, nil
}

var errEncrypted = errors.New("it is encrypted, which Keel does not support")

func (f *File) parse(c *cursor) (err error) {
	var elements []element
	var typeOrdered []bool
	properties := map[string]string{}
	var chunks []Chunk
	for id := range c.fields {
		switch id {
		case 2:
			start := c.offset()
			for range c.items {
				elements = append(elements, c.element())
			}
			f.Schema = Extent{start, c.offset() - start}
		case 4:
			for range c.items {
				group := c.rowGroup(chunks[:0])
				if f.IsLarge() {
					chunks, group.Chunks = group.Chunks, nil
				} else {
					chunks = make([]Chunk, 0, len(group.Chunks))
				}
				f.Groups = append(f.Groups, group)
			}
		case 5:
			for range c.items {
				key, value := c.property()
				if f.IsLarge() { // so that they do not keep their window
					key, value = strings.Clone(key), strings.Clone(value)
					f.Footprint += len(key) + len(value)
				}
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
		if group.Rows < 0 || group.Rows > math.MaxInt64-rows || !f.IsLarge() && len(group.Chunks) != len(f.Leaves) {
			return fmt.Errorf("row group %d claims %d rows and %d of the %d columns",
				i, group.Rows, len(group.Chunks), len(f.Leaves))
		}
		if len(f.Leaves) == 0 {
			group.Rows = 0 // nothing vouches for the count
		}
		group.FirstRow = rows
		rows += group.Rows
		if err := f.checkChunks(group, i); err != nil {
			return err
		}
	}
	return nil
}

func (f *File) checkChunks(group *RowGroup, number int) error {
	if group.Rows == 0 {
		return nil
	}
	for i := range group.Chunks {
		chunk, leaf := &group.Chunks[i], f.Leaves[i]
		if chunk.Offset < int64(len(magic)) || !f.holds(chunk.Extent) {
			return fmt.Errorf("column `%s` of row group %d lies outside the file", leaf.Path, number)
		}
		if chunk.Values < group.Rows || chunk.Values > group.Rows && leaf.Repetition == 0 {
			return fmt.Errorf("column `%s` has %d values in the %d rows of row group %d",
				leaf.Path, chunk.Values, group.Rows, number)
		}
		// Tools that copy chunks leave these dangling, and the rows can be read without them.
		if !f.holds(chunk.ColumnIndex) || !f.holds(chunk.OffsetIndex) {
			chunk.ColumnIndex, chunk.OffsetIndex = Extent{}, Extent{}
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

// rowGroup appends the chunks to a buffer.
func (c *cursor) rowGroup(buffer []Chunk) RowGroup {
	group := RowGroup{Chunks: buffer, Encoded: Extent{Offset: c.offset()}}
	for id := range c.fields {
		switch id {
		case 1:
			for range c.items {
				group.Chunks = append(group.Chunks, c.chunk())
				group.Bytes += group.Chunks[len(group.Chunks)-1].Size
			}
		case 3:
			group.Rows = c.int64()
		}
	}
	group.Encoded.Size = c.offset() - group.Encoded.Offset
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
		chunk.Offset, chunk.DictionaryBytes = dictionary, chunk.Offset-dictionary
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
