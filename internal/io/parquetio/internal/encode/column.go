// Package encode turns vectors into the pages of Parquet column chunks.
package encode

import (
	"encoding/binary"
	"math/bits"

	"github.com/parquet-go/parquet-go/format"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/base/simd"
	"github.com/keel/keel/internal/kernel/annotation"
	"github.com/keel/keel/types"
)

const (
	// DecimalWidth is the bytes of a decimal that is too wide for an int64.
	DecimalWidth = 16

	// A page ends at the first batch that takes it to either size. Both lie just below a power of two, so that the
	// last batch does not double the buffers.
	pageValues = 30 << 10
	pageBytes  = 224 << 10
	// largestPage keeps a page's sizes within the 32 bits of its header, compressed or not.
	largestPage = 3 << 29

	largestDictionary = 1 << 20
	// A dictionary is dropped if the first values of a chunk hardly repeat. The trial is short for a column whose
	// last chunk failed it.
	longTrial, shortTrial = 4096, 512
)

// Leaf describes a column that holds values, as opposed to other columns.
type Leaf struct {
	Path       []string
	Type       format.Type
	Annotation annotation.Kind
	// MaxDefinition and MaxRepetition count the optional or repeated, and the repeated, steps of Path.
	MaxDefinition, MaxRepetition int32
}

// Chunk is what a footer says of a column chunk.
type Chunk struct {
	Codec     format.CompressionCodec
	Encodings []format.Encoding
	// Values counts nulls too. Nulls is negative if it is not known.
	Values, Nulls int64
	// Size and UncompressedSize cover all pages. The first DictionarySize bytes are the dictionary page.
	Size, UncompressedSize, DictionarySize int64
	Min, Max                               Bound
}

// buffers is the memory of a column.
type buffers struct {
	// The page under way has levels for each of its entries, and a code or a plain value for each that is not null.
	// definitions leaves out a run of non-null entries at the page's end, so it is empty for a page with no nulls.
	repetitions, definitions []int32
	codes                    []int32
	plain                    []byte

	dictionary dictionary
	// known holds the code, plus one, of the entries of a dictionary that the rows came with.
	known vector.Memo[int32]

	dictionaryPage, pages []byte
}

func newBuffers(scope *memory.Scope) buffers {
	return buffers{dictionary: dictionary{scope: scope}, known: vector.Memo[int32]{Scope: scope}}
}

// column encodes one leaf, chunk after chunk.
type column struct {
	Leaf
	*workspace

	buffers
	// entries counts those of the page under way.
	entries int

	indexing bool // whether values still go to the dictionary
	trial    int  // how many values decide that, or 0 once they have
	// indexedBytes is what the indexed values would take in plain form.
	indexedBytes int

	hasIndexed bool
	chunk      Chunk
	bounds     bounds
	// Each kind of page has its own record of how well it compresses.
	plainPages, indexedPages, dictionaryPages compressor
}

// widthOf returns the bytes of a value in a plain buffer, or of a string's length.
func widthOf(kind format.Type) int {
	switch kind {
	case format.Boolean:
		return 1
	case format.Int64, format.Double:
		return 8
	case format.Int96:
		return 12
	case format.FixedLenByteArray:
		return DecimalWidth // which is a UUID's too
	}
	return 4
}

// start begins a chunk.
func (c *column) start(trial int) {
	c.dictionary.reset()
	c.known.Forget()
	c.indexing = c.Type != format.Boolean && c.Type != format.FixedLenByteArray && c.Type != format.Int96
	c.trial = trial
	c.indexedBytes, c.hasIndexed = 0, false
	c.dictionaryPage, c.pages = c.dictionaryPage[:0], c.pages[:0]
	c.chunk = Chunk{Codec: c.codec}
}

func (c *column) size() int {
	return len(c.pages) + len(c.plain) + len(c.dictionary.plain) + 4*(len(c.codes)+len(c.definitions)+len(c.repetitions))
}

// add takes whole rows: the levels of n entries, and the values of those that are not null. Definitions may be nil
// if none is.
func (c *column) add(n int, repetitions, definitions []int32, values *vector.Vector) error {
	if err := appendAll(c.scope, &c.repetitions, repetitions); err != nil {
		return err
	}
	if values.Len < n {
		if err := c.fillDefinitions(); err != nil {
			return err
		}
		if err := appendAll(c.scope, &c.definitions, definitions); err != nil {
			return err
		}
	}
	c.entries += n
	c.chunk.Nulls += int64(n - values.Len)
	if err := c.addValues(values); err != nil {
		return err
	}
	return c.endRows()
}

// addEncoded takes a top-level column of strings by their codes, if it has no nulls and that is quicker. It reports
// whether it did. A nested field's column is nil.
func (c *column) addEncoded(v *vector.Vector) (added bool, err error) {
	if c == nil || !c.indexing || c.Type != format.ByteArray {
		return false, nil
	}
	if v.Encoding != vector.Dictionary || v.Nulls != nil || v.Base.Nulls != nil {
		return false, nil
	}
	if ok, err := c.known.Use(v, usualDistinct); !ok {
		return false, err
	}
	texts, known, size := vector.Values[string](v.Base), c.known.Entries, 0
	c.missed, c.texts = c.missed[:0], c.texts[:0]
	for _, code := range v.Codes {
		size += 4 + len(texts[code])
		if known[code] == 0 {
			c.missed = append(c.missed, code)
			c.texts = append(c.texts, texts[code])
		}
	}
	if size > 8*pageBytes {
		return false, nil
	}
	codes, err := extend(c.scope, &c.codes, v.Len)
	if err == nil {
		err = c.dictionary.encodeStrings(codes, c.texts, plainSize(c.texts))
	}
	if err != nil {
		return false, err
	}
	for i, code := range c.missed {
		known[code] = codes[i] + 1
	}
	for i, code := range v.Codes {
		codes[i] = known[code] - 1
	}
	c.entries += v.Len
	c.indexedBytes += size
	return true, c.endRows()
}

func (c *column) endRows() error {
	if c.indexing && (c.failsTrial() || len(c.dictionary.plain) > largestDictionary) {
		return c.stopIndexing()
	}
	if c.entries >= pageValues || len(c.plain) >= pageBytes {
		return c.endPage()
	}
	return nil
}

func (c *column) fillDefinitions() error {
	missing, err := extend(c.scope, &c.definitions, c.entries-len(c.definitions))
	vector.Fill(missing, c.MaxDefinition)
	return err
}

func (c *column) addValues(v *vector.Vector) error {
	switch {
	case v.Len == 0:
		return nil
	case c.Annotation == annotation.UUID:
		return c.addUUIDs(vector.Values[string](v))
	case c.Annotation.IsTime() || v.Type.Kind == types.KindTime:
		return c.addTimes(vector.Values[int64](v))
	case c.Type == format.Int96:
		return c.addInt96s(vector.Values[int64](v))
	case c.Type == format.ByteArray:
		return c.addStrings(vector.Values[string](v))
	case c.Type == format.FixedLenByteArray:
		return c.addDecimals(vector.Values[decimal.Int128](v))
	case c.Type == format.Int32 && v.Layout() != vector.Int32:
		return c.addFixed(memory.Reinterpret[byte](c.asInt32(v)))
	}
	return c.addFixed(v.Bytes())
}

func (c *column) asInt32(v *vector.Vector) []int32 {
	c.converted = vector.Sized(c.converted, v.Len)
	switch v.Layout() {
	case vector.Int8:
		convert(c.converted, vector.Values[int8](v))
	case vector.Int16:
		convert(c.converted, vector.Values[int16](v))
	default:
		convert(c.converted, vector.Values[int64](v))
	}
	return c.converted
}

func convert[T int8 | int16 | int64](dst []int32, src []T) {
	for i, value := range src {
		dst[i] = int32(value)
	}
}

func (c *column) addFixed(plain []byte) error {
	if !c.indexing {
		return appendAll(c.scope, &c.plain, plain)
	}
	c.indexedBytes += len(plain)
	width := widthOf(c.Type)
	codes, err := extend(c.scope, &c.codes, len(plain)/width)
	if err != nil {
		return err
	}
	if width == 4 {
		return encodeWords(&c.dictionary, codes, memory.Reinterpret[uint32](plain), width)
	}
	return encodeWords(&c.dictionary, codes, memory.Reinterpret[uint64](plain), width)
}

func (c *column) addDecimals(values []decimal.Int128) error {
	plain, err := extend(c.scope, &c.plain, len(values)*DecimalWidth)
	if err != nil {
		return err
	}
	for i, value := range values {
		binary.BigEndian.PutUint64(plain[i*DecimalWidth:], uint64(value.High))
		binary.BigEndian.PutUint64(plain[i*DecimalWidth+8:], value.Low)
	}
	return nil
}

func (c *column) addUUIDs(values []string) error {
	plain, err := extend(c.scope, &c.plain, len(values)*annotation.UUIDBytes)
	if err != nil {
		return err
	}
	for i, value := range values {
		if len(value) != annotation.UUIDBytes {
			return fault.New("INCOMPATIBLE_DATA_FOR_TABLE", "column `%s` holds UUIDs, which have %d bytes and not %d",
				c.Path[0], annotation.UUIDBytes, len(value))
		}
		copy(plain[i*annotation.UUIDBytes:], value)
	}
	return nil
}

// addInt96s writes the nanoseconds of a day, and then its Julian number.
func (c *column) addInt96s(micros []int64) error {
	width := widthOf(format.Int96)
	plain, err := extend(c.scope, &c.plain, len(micros)*width)
	if err != nil {
		return err
	}
	for i, value := range micros {
		day := calendar.FloorDiv(value, calendar.Day)
		binary.LittleEndian.PutUint64(plain[i*width:], uint64(value-day*calendar.Day)*1000)
		binary.LittleEndian.PutUint32(plain[i*width+8:], uint32(day+calendar.JulianDayOfEpoch))
	}
	return nil
}

// addTimes allows 24:00, as PostgreSQL and DuckDB do.
func (c *column) addTimes(micros []int64) error {
	if low, high := simd.Extremes(micros); low < 0 || high > calendar.Day {
		return fault.New("INCOMPATIBLE_DATA_FOR_TABLE",
			"column `%s` holds times of day, which must lie between 00:00 and 24:00", c.Path[0])
	}
	return c.addFixed(memory.Reinterpret[byte](micros))
}

func plainSize(values []string) int { return 4*len(values) + simd.TextSize(values) }

func (c *column) addStrings(values []string) error {
	size := plainSize(values)
	if size > largestPage {
		return fault.Unsupported("writing %s of column %s as one Parquet page", memory.FormatBytes(int64(size)), c.Path[0])
	}
	if c.indexing {
		c.indexedBytes += size
		codes, err := extend(c.scope, &c.codes, len(values))
		if err != nil {
			return err
		}
		return c.dictionary.encodeStrings(codes, values, size)
	}
	plain, err := extend(c.scope, &c.plain, size)
	if err == nil {
		simd.Prefixed(plain, values)
	}
	return err
}

// failsTrial reports whether the first values suggest too many distinct ones for a dictionary. Among n draws from
// k values, about n²/2k are repeats.
func (c *column) failsTrial() bool {
	n := len(c.codes)
	if c.trial == 0 || n < c.trial {
		return false
	}
	c.trial = 0
	repeats := n - c.dictionary.len()
	return 2*repeats*c.mostDistinct < n*n && 2*repeats < n
}

func (c *column) codeWidth() int { return max(1, bits.Len(uint(max(c.dictionary.len(), 1)-1))) }

func (c *column) dictionaryPays() bool {
	return len(c.dictionary.plain)+len(c.codes)*c.codeWidth()/8 < c.indexedBytes
}

// stopIndexing makes the rest of the chunk plain, and all of it if the dictionary has saved nothing.
func (c *column) stopIndexing() error {
	var err error
	if c.hasIndexed || c.dictionaryPays() {
		err = c.endPage()
	} else {
		err = c.dropDictionary()
	}
	c.indexing = false
	return err
}

func (c *column) dropDictionary() error {
	if err := reserve(c.scope, &c.plain, c.indexedBytes); err != nil {
		return err
	}
	d, width := &c.dictionary, widthOf(c.Type)
	for _, code := range c.codes {
		if c.Type == format.ByteArray {
			c.plain = append(c.plain, d.plain[d.starts[code]:][:width+len(d.text(code))]...)
		} else {
			c.plain = binary.LittleEndian.AppendUint64(c.plain, d.words[code])[:len(c.plain)+width]
		}
	}
	c.codes = c.codes[:0]
	c.indexing = false
	d.reset()
	return nil
}
