package decode

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/parquet-go/parquet-go/format"

	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/io/internal/scratch"
	"github.com/keel/keel/internal/io/parquetio/internal/meta"
)

// A page for which the group has no room is decompressed into a spill file. Of a data page, the levels and any lengths
// then stay in memory, and the values are read through a window. Of a dictionary, each batch reads its own entries.

// lacksRoom reports whether a page should be spilled, if holding it takes so many more bytes.
func (l *leaf) lacksRoom(h *meta.PageHeader, more int) bool {
	if more <= 0 || h.Uncompressed <= 2*l.windowBytes || l.node.Physical == format.Boolean {
		return false
	}
	// Room is an estimate of the pages alone, before their buffers are rounded up.
	return l.Scope.Held()+int64(more+max(h.Compressed-cap(l.compressed), 0)) > l.Room+l.Room/2
}

// canSpill reports whether the values of an encoding lie one after another. The other encodings are compact.
func canSpill(encoding format.Encoding) bool {
	return encoding == format.Plain || encoding == format.DeltaLengthByteArray || encoding == format.DeltaByteArray
}

// spill is [pages.body] into a part of the group's spill file.
func (p *pages) spill(h *meta.PageHeader, part *scratch.Part) error {
	codec, err := p.codecOf(h)
	if err != nil {
		return err
	}
	if p.spilled == nil {
		p.spilled = scratch.New(p.Job)
	}
	if err := p.spilled.Reuse(part, h.Uncompressed); err != nil {
		return err
	}
	if err = p.inflate(h, codec, *part); err != nil && codec == format.Lz4 {
		err = p.inflate(h, format.Lz4Raw, *part) // writers disagree on whether it has Hadoop's framing
	}
	p.offset += int64(h.Compressed)
	return err
}

func (p *pages) inflate(h *meta.PageHeader, codec format.CompressionCodec, part scratch.Part) error {
	buffer, err := memory.Alloc[byte](p.Scope, min(part.Size+1, streamBytes))
	if err != nil {
		return err
	}
	defer memory.Free(p.Scope, buffer)
	checksum := crc32.NewIEEE()
	stored := io.TeeReader(io.NewSectionReader(p.File, p.offset, int64(h.Compressed)), checksum)
	src := bufio.NewReaderSize(stored, min(max(h.Compressed, 64), streamBytes))
	f := inflater{scope: p.Scope, stopped: p.Stopped, to: part, last: buffer[:0]}
	failure := f.literal(src, h.RepetitionBytes+h.DefinitionBytes)
	if failure == nil {
		failure = f.inflate(codec, src)
	}
	if err := p.Stopped(); err != nil {
		return err
	}
	if _, err := io.Copy(io.Discard, src); err != nil {
		return err
	}
	switch {
	case h.HasChecksum && !p.IgnoreChecksums && checksum.Sum32() != h.Checksum:
		return errChecksum(p.offset)
	case failure != nil:
		return fmt.Errorf("the page at byte %d cannot be decompressed: %w", p.offset, failure)
	}
	return nil
}

// loadSpilled is [leaf.load] for a page that is spilled.
func (l *leaf) loadSpilled(h *meta.PageHeader) (err error) {
	if err := l.spill(h, &l.spilledPage); err != nil {
		return err
	}
	// Only decoding tells where the values start, so more of the page is read until they do.
	for size := h.RepetitionBytes + h.DefinitionBytes + l.windowBytes; ; size *= 4 {
		size = min(size, h.Uncompressed)
		if l.page, err = l.padded(l.page, size); err != nil {
			return err
		}
		if err := l.spilledPage.Read(l.page, 0); err != nil {
			return err
		}
		if err := l.start(h); size == h.Uncompressed || err == nil && len(l.decoder.data) > 0 {
			l.unread = h.Uncompressed - size
			return err
		}
	}
}

// want gives the decoder at least n bytes of values, or all that the page has left.
func (l *leaf) want(n int) (err error) {
	held := len(l.decoder.data)
	if held >= n || l.unread == 0 {
		return nil
	}
	left := held + l.unread
	if l.values, err = l.padded(l.values, min(max(n, l.windowBytes), left)); err != nil {
		return err
	}
	l.decoder.data, l.unread = l.values, left-len(l.values)
	return l.spilledPage.Read(l.values, l.spilledPage.Size-left)
}

// spillDictionary keeps only the place of each entry in memory.
func (l *leaf) spillDictionary(h *meta.PageHeader) (err error) {
	entries := &scratch.Entries{Width: l.node.Width}
	if err := l.spill(h, &entries.Part); err != nil {
		return err
	}
	l.spilledEntries, l.entries, l.longest = entries, h.Values, l.node.Width
	if l.node.Physical != format.ByteArray {
		return nil
	}
	if entries.Starts, err = memory.AllocZeroed[int32](l.Scope, h.Values+1); err != nil {
		return err
	}
	src := bufio.NewReaderSize(entries.Reader(), history)
	for code := range h.Values {
		prefix, err := src.Peek(4)
		size := 0
		if err == nil {
			size, err = src.Discard(4 + int(binary.LittleEndian.Uint32(prefix)))
		}
		if errors.Is(err, io.EOF) {
			return errShortPage
		} else if err != nil {
			return err
		}
		entries.Starts[code+1], l.longest = entries.Starts[code]+int32(size), max(l.longest, size)
	}
	return nil
}

// gather decodes the entries of a spilled dictionary that the codes pick.
func (l *leaf) gather() (err error) {
	if l.values, err = l.spilledEntries.Gather(l.Scope, l.values, l.codes, padding); err != nil {
		return err
	}
	return l.dense.decode(&valueDecoder{leaf: l.node, data: l.values}, len(l.codes))
}
