package decode

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/parquet-go/parquet-go/format"

	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/io/parquetio/internal/meta"
)

const (
	likelyHeader = 256
	// maxHeader leaves room for writers that put whole values in a page's statistics.
	maxHeader = 16 << 20
)

// pages walks the pages of a chunk. It holds a window of the file, and reads larger pages past it.
type pages struct {
	*Group
	chunk *meta.Chunk
	// offset is that of the next header, and window starts at windowOffset.
	offset, windowOffset int64
	window               []byte
}

// buffered returns what the window holds from offset on.
func (p *pages) buffered() []byte {
	if at := p.offset - p.windowOffset; 0 <= at && at < int64(len(p.window)) {
		return p.window[at:]
	}
	return nil
}

// peek returns at least n bytes from offset on, or all that the file has.
func (p *pages) peek(n int) (_ []byte, err error) {
	size := min(int64(n), p.Footer.DataEnd-p.offset)
	if held := p.buffered(); int64(len(held)) >= size {
		return held, nil
	}
	// Old writers understate a chunk's size, so that only limits reading ahead.
	size = max(size, min(int64(p.ReadAhead), p.chunk.Offset+p.chunk.Size-p.offset))
	if p.window, err = p.padded(p.window, int(size)); err != nil {
		return nil, err
	}
	p.windowOffset = p.offset
	return p.window, meta.ReadAt(p.File, p.window, p.offset)
}

func (g *Group) padded(buffer []byte, n int) ([]byte, error) {
	buffer, err := memory.Scratch(g.Scope, buffer, n+padding)
	if err != nil {
		return nil, err
	}
	return buffer[:n], nil
}

// header reads the next header, and leaves offset at the page's body.
func (p *pages) header() (meta.PageHeader, error) {
	for n := max(1, min(likelyHeader, len(p.buffered()))); ; n = max(likelyHeader, 4*n) {
		data, err := p.peek(n)
		if err != nil {
			return meta.PageHeader{}, err
		}
		h, size, err := meta.ParsePageHeader(data)
		switch {
		case errors.Is(err, io.ErrUnexpectedEOF) && len(data) >= n && n < maxHeader:
			continue
		case err != nil || int64(size+h.Compressed) > p.Footer.DataEnd-p.offset:
			return h, fmt.Errorf("the page header at byte %d is damaged", p.offset)
		}
		p.offset += int64(size)
		return h, nil
	}
}

// codecOf returns the codec of the page whose header was just read, unless that cannot give the size that it claims.
func (p *pages) codecOf(h *meta.PageHeader) (format.CompressionCodec, error) {
	codec := p.chunk.Codec
	if h.Stored {
		codec = format.Uncompressed
	}
	if most, ok := mostExpansion[codec]; ok && h.Uncompressed > most*h.Compressed ||
		!ok && int64(h.Uncompressed) > max(p.chunk.Uncompressed, maxHeader) {
		return codec, fmt.Errorf("the page at byte %d cannot hold the %d bytes that it claims", p.offset, h.Uncompressed)
	}
	return codec, nil
}

func errChecksum(offset int64) error {
	return fmt.Errorf("the page at byte %d is damaged: it does not match its checksum", offset)
}

// body decompresses the page whose header was just read into buffer, or into a larger one that replaces it.
func (p *pages) body(h *meta.PageHeader, buffer *[]byte) error {
	start := p.offset
	codec, err := p.codecOf(h)
	if err != nil {
		return err
	}
	src, err := p.compressedBody(h.Compressed)
	if err != nil {
		return err
	}
	if h.HasChecksum && !p.IgnoreChecksums && crc32.ChecksumIEEE(src) != h.Checksum {
		return errChecksum(start)
	}
	if *buffer, err = p.padded(*buffer, h.Uncompressed); err != nil {
		return err
	}
	levels := copy(*buffer, src[:h.RepetitionBytes+h.DefinitionBytes])
	if err := decompress(codec, (*buffer)[levels:], src[levels:]); err != nil {
		return fmt.Errorf("the page at byte %d cannot be decompressed: %w", start, err)
	}
	return nil
}

func (p *pages) compressedBody(size int) (body []byte, err error) {
	if held := p.buffered(); size <= len(held) || size <= p.ReadAhead {
		body, err = p.peek(size)
	} else if p.compressed, err = p.padded(p.compressed, size); err == nil {
		body = p.compressed
		n := copy(body, held)
		err = meta.ReadAt(p.File, body[n:], p.offset+int64(n))
	}
	if err != nil {
		return nil, err
	}
	p.offset += int64(size)
	return body[:size], nil
}
