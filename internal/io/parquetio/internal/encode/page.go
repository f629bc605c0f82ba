package encode

import (
	"encoding/binary"
	"hash/crc32"
	"math/bits"

	"github.com/parquet-go/parquet-go/format"

	"github.com/keel/keel/internal/base/memory"
)

// endPage compresses the page under way, as a version 1 data page.
func (c *column) endPage() error {
	if c.entries == 0 {
		return nil
	}
	if c.indexing && !c.hasIndexed && !c.dictionaryPays() && (c.entries < pageValues || len(c.codes) == 0) {
		if err := c.dropDictionary(); err != nil {
			return err
		}
	}
	c.page = c.page[:0]
	if err := reserve(c.scope, &c.page, 3*hybridBound(c.entries, 32)+len(c.plain)); err != nil {
		return err
	}
	page, err := c.appendLevels(c.page)
	if err != nil {
		return err
	}
	c.bounds.add(c.Type, c.plain)
	encoding, pages := format.Plain, &c.plainPages
	switch {
	case c.indexing:
		encoding, pages = format.RLEDictionary, &c.indexedPages
		page = appendHybrid(append(page, byte(c.codeWidth())), c.codes, c.codeWidth())
	case c.Type == format.Boolean:
		page = appendBits(page, c.plain)
	default:
		page = append(page, c.plain...)
	}
	c.hasIndexed = c.hasIndexed || c.indexing
	c.trial = 0
	entries := c.entries
	c.chunk.Values += int64(entries)
	c.entries = 0
	c.repetitions, c.definitions = c.repetitions[:0], c.definitions[:0]
	c.codes, c.plain = c.codes[:0], c.plain[:0]
	return c.appendPage(&c.pages, pages, format.DataPage, encoding, entries, page)
}

func (c *column) appendLevels(page []byte) ([]byte, error) {
	// Each kind of level stands behind its size.
	sized := func(levels []int32, most int32) {
		start, width := len(page)+4, bits.Len32(uint32(most))
		if len(levels) == 0 {
			page = appendRun(page[:start], most, c.entries, width)
		} else {
			page = appendHybrid(page[:start], levels, width)
		}
		binary.LittleEndian.PutUint32(page[start-4:], uint32(len(page)-start))
	}
	if c.MaxRepetition > 0 {
		sized(c.repetitions, c.MaxRepetition)
	}
	if len(c.definitions) > 0 {
		if err := c.fillDefinitions(); err != nil {
			return nil, err
		}
	}
	sized(c.definitions, c.MaxDefinition)
	return page, nil
}

// appendBits packs bytes that are 0 or 1. Their buffer must have slack.
func appendBits(page, booleans []byte) []byte {
	clear(booleans[len(booleans):min(len(booleans)+8, cap(booleans))])
	for i := 0; i < len(booleans); i += 8 {
		// The product gathers the low bit of each byte in its top byte.
		page = append(page, byte(binary.LittleEndian.Uint64(booleans[i:i+8])*0x0102040810204080>>56))
	}
	return page
}

func (c *column) appendPage(
	dst *[]byte, pages *compressor, kind format.PageType, encoding format.Encoding, values int, page []byte,
) (err error) {
	if c.compressed, err = memory.Scratch(c.scope, c.compressed, compressedBound(len(page))); err != nil {
		return err
	}
	body, err := pages.compress(c.codec, c.compressed, page, c.Type == format.Int64 && encoding == format.Plain)
	if err != nil {
		return err
	}
	header := Thrift{Bytes: c.header[:0]}
	header.Int32(1, int32(kind))
	header.Int32(2, int32(len(page)))
	header.Int32(3, int32(len(body)))
	header.Int32(4, int32(crc32.ChecksumIEEE(body)))
	if kind == format.DataPage {
		header.Struct(5)
	} else {
		header.Struct(7)
	}
	header.Int32(1, int32(values))
	header.Int32(2, int32(encoding))
	if kind == format.DataPage {
		header.Int32(3, int32(format.RLE))
		header.Int32(4, int32(format.RLE))
	}
	header.End()
	header.End()
	c.header = header.Bytes
	c.chunk.UncompressedSize += int64(len(c.header) + len(page))
	if err := reserve(c.scope, dst, len(c.header)+len(body)); err != nil {
		return err
	}
	*dst = append(append(*dst, c.header...), body...)
	return nil
}

var (
	plainEncodings   = []format.Encoding{format.Plain, format.RLE}
	indexedEncodings = []format.Encoding{format.Plain, format.RLE, format.RLEDictionary}
)

// endChunk completes dictionaryPage, pages and chunk.
func (c *column) endChunk() error {
	if err := c.endPage(); err != nil {
		return err
	}
	c.chunk.Encodings = plainEncodings
	if c.hasIndexed {
		c.chunk.Encodings = indexedEncodings
		c.bounds.add(c.Type, c.dictionary.plain)
		err := c.appendPage(&c.dictionaryPage, &c.dictionaryPages, format.DictionaryPage, format.Plain,
			c.dictionary.len(), c.dictionary.plain)
		if err != nil {
			return err
		}
	}
	c.chunk.DictionarySize = int64(len(c.dictionaryPage))
	c.chunk.Size = c.chunk.DictionarySize + int64(len(c.pages))
	c.chunk.Min, c.chunk.Max = c.bounds.take(c.Type)
	return nil
}
