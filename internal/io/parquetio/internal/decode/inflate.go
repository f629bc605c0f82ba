package decode

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"

	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/io/internal/scratch"
)

const (
	// streamBytes is how much of a spilled page is in memory at once, on either side of its codec.
	streamBytes = 1 << 20
	// history is how far back LZ4 can refer, and Snappy mostly does.
	history = 64 << 10
)

var errBadCopy = errors.New("it refers to bytes before its start")

// inflater decompresses a page into a spill file. Libraries decode Snappy and LZ4 blocks only in memory.
type inflater struct {
	scope   *memory.Scope
	stopped func() error
	to      scratch.Part
	// last is the latest bytes of the page, from start on.
	last  []byte
	start int
}

func (f *inflater) end() int { return f.start + len(f.last) }

// flush writes what is in memory, and keeps the history.
func (f *inflater) flush() error {
	if err := errors.Join(f.stopped(), f.to.Write(f.last, f.start)); err != nil {
		return err
	}
	dropped := max(len(f.last)-history, 0)
	f.last, f.start = f.last[:copy(f.last, f.last[dropped:])], f.start+dropped
	return nil
}

// room returns the place of some of the next n bytes.
func (f *inflater) room(n int) ([]byte, error) {
	if n > f.to.Size-f.end() {
		return nil, errWrongSize
	}
	if len(f.last) == cap(f.last) {
		if err := f.flush(); err != nil {
			return nil, err
		}
	}
	return f.last[len(f.last):min(len(f.last)+n, cap(f.last))], nil
}

// literal adds n bytes of src.
func (f *inflater) literal(src io.Reader, n int) error {
	for n > 0 {
		room, err := f.room(n)
		if err == nil {
			_, err = io.ReadFull(src, room)
		}
		if err != nil {
			return err
		}
		f.last, n = f.last[:len(f.last)+len(room)], n-len(room)
	}
	return nil
}

// repeat adds n bytes, each the same as the one so far before it.
func (f *inflater) repeat(distance, n int) error {
	if distance <= 0 || distance > f.end() {
		return errBadCopy
	}
	for n > 0 {
		room, err := f.room(n)
		if err != nil {
			return err
		}
		copied := 0
		if from := len(f.last) - distance; from >= 0 {
			copied = copy(room, f.last[from:])
		} else {
			copied = min(len(room), -from)
			if err := f.to.Read(room[:copied], f.start+from); err != nil {
				return err
			}
		}
		f.last, n = f.last[:len(f.last)+copied], n-copied
		if copied == distance && 2*distance <= history {
			distance *= 2 // the pattern is now there twice
		}
	}
	return nil
}

// inflate adds the rest of the page.
func (f *inflater) inflate(codec format.CompressionCodec, src *bufio.Reader) (err error) {
	if f.end() == f.to.Size {
		return f.flush()
	}
	switch codec {
	case format.Uncompressed:
		err = f.all(src)
	case format.Snappy:
		err = f.snappy(src)
	case format.Zstd:
		err = f.zstd(src)
	case format.Gzip:
		var reader *gzip.Reader
		if reader, err = gzip.NewReader(src); err == nil {
			err = f.all(reader)
		}
	case format.Brotli:
		err = f.all(brotli.NewReader(src))
	case format.Lz4:
		err = f.hadoopLZ4(src)
	case format.Lz4Raw:
		err = f.lz4(src)
	default:
		err = unknownCodec(codec)
	}
	switch {
	case err != nil:
		return err
	case f.end() != f.to.Size:
		return errWrongSize
	}
	return f.flush()
}

func (f *inflater) all(src io.Reader) error {
	if err := f.literal(src, f.to.Size-f.end()); err != nil {
		return err
	}
	return readAll(nil, src)
}

func (f *inflater) zstd(src *bufio.Reader) error {
	var header zstd.Header
	start, _ := src.Peek(zstd.HeaderMaxSize) // too few bytes fail to decode
	if err := header.Decode(start); err != nil {
		return err
	}
	// The decoder holds a window of the page, in Go's heap.
	window := int64(min(header.WindowSize, 1<<40))
	if header.SingleSegment {
		window = int64(f.to.Size)
	}
	if err := f.scope.Reserve(window); err != nil {
		return err
	}
	defer f.scope.Unreserve(window)
	decoder, err := zstd.NewReader(src, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true),
		zstd.WithDecoderMaxWindow(uint64(max(window, 8<<20))))
	if err != nil {
		return err
	}
	defer decoder.Close()
	return f.all(decoder)
}

// littleEndian reads a number of so many bytes.
func littleEndian(src *bufio.Reader, size int) (n int, _ error) {
	for i := range size {
		b, err := src.ReadByte()
		if err != nil {
			return 0, err
		}
		n |= int(b) << (8 * i)
	}
	return n, nil
}

func (f *inflater) snappy(src *bufio.Reader) error {
	if size, err := binary.ReadUvarint(src); err != nil || size != uint64(f.to.Size-f.end()) {
		return errors.Join(errWrongSize, err)
	}
	for f.end() < f.to.Size {
		if err := f.snappyElement(src); err != nil {
			return err
		}
	}
	return readAll(nil, src)
}

// snappyElement reads a literal, or a copy with a distance of 11, 16 or 32 bits.
func (f *inflater) snappyElement(src *bufio.Reader) error {
	const longestShortLiteral = 59
	tag, err := src.ReadByte()
	if err != nil {
		return err
	}
	kind, n := int(tag&3), int(tag>>2)
	if kind == 0 {
		if n > longestShortLiteral {
			if n, err = littleEndian(src, n-longestShortLiteral); err != nil {
				return err
			}
		}
		return f.literal(src, n+1)
	}
	distance, err := littleEndian(src, 1<<(kind-1))
	switch {
	case err != nil:
		return err
	case kind == 1:
		return f.repeat(n>>3<<8|distance, n&7+4)
	}
	return f.repeat(distance, n+1)
}

// lz4 reads a block: literals and copies in turn, from a literal to a literal.
func (f *inflater) lz4(src *bufio.Reader) error {
	const shortestCopy = 4
	for {
		token, err := src.ReadByte()
		if err != nil {
			return err
		}
		n, err := lz4Length(src, token>>4)
		if err == nil {
			err = f.literal(src, n)
		}
		if err != nil {
			return err
		}
		if _, err := src.Peek(1); errors.Is(err, io.EOF) {
			return nil
		}
		distance, err := littleEndian(src, 2)
		if err == nil {
			n, err = lz4Length(src, token&15)
		}
		if err == nil {
			err = f.repeat(distance, n+shortestCopy)
		}
		if err != nil {
			return err
		}
	}
}

func lz4Length(src *bufio.Reader, short byte) (int, error) {
	n := int(short)
	for more := short == 15; more; {
		b, err := src.ReadByte()
		if err != nil {
			return 0, err
		}
		n, more = n+int(b), b == 255
	}
	return n, nil
}

// hadoopLZ4 reads what the function of that name does.
func (f *inflater) hadoopLZ4(src *bufio.Reader) error {
	block := bufio.NewReader(nil)
	for frameEnd := f.end(); f.end() < f.to.Size; {
		var length uint32
		switch err := binary.Read(src, binary.BigEndian, &length); {
		case err != nil:
			return err
		case f.end() > frameEnd || frameEnd > f.to.Size:
			return errWrongSize
		case f.end() == frameEnd:
			frameEnd += int(length)
			continue
		}
		block.Reset(io.LimitReader(src, int64(length)))
		if err := f.lz4(block); err != nil {
			return err
		}
	}
	return readAll(nil, src)
}
