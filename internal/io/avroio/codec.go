package avroio

import (
	"bytes"
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/memory"
)

// mostWindow is the longest history that a block may ask its decompressor to keep: that of the highest usual levels.
const mostWindow = 128 << 20

// inflater decompresses the blocks of one worker.
type inflater struct {
	scope  *memory.Scope
	buffer []byte
	source bytes.Reader
	flate  io.Reader
	zstd   *zstd.Decoder
}

func checkCodec(name string) error {
	switch name {
	case "", "null", "deflate", "snappy", "zstandard", "bzip2", "xz":
		return nil
	}
	return fault.Unsupported("the Avro codec %q", name)
}

// inflate returns the datums of a block, which are valid until the next call.
func (f *inflater) inflate(codec string, block []byte) ([]byte, error) {
	f.source.Reset(block)
	var stream io.Reader
	var err error
	switch codec {
	case "snappy":
		return f.snappy(block)
	case "deflate":
		if f.flate == nil {
			f.flate = flate.NewReader(nil)
		}
		stream, err = f.flate, f.flate.(flate.Resetter).Reset(&f.source, nil)
	case "zstandard":
		if f.zstd == nil {
			// NewReader fails only for invalid options. With one stream at a time, it starts no goroutine.
			f.zstd, _ = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(mostWindow))
		}
		stream, err = f.zstd, f.zstd.Reset(&f.source)
	case "bzip2":
		stream = bzip2.NewReader(&f.source)
	case "xz":
		if xzWindow(block) > mostWindow {
			return nil, errors.New("its dictionary is too large")
		}
		stream, err = xz.NewReader(&f.source)
	default:
		return block, nil
	}
	if err != nil {
		return nil, err
	}
	return f.readAll(stream)
}

// readAll grows the buffer only as bytes arrive, and so within the budget.
func (f *inflater) readAll(stream io.Reader) (_ []byte, err error) {
	const leastRoom = 32 << 10
	for filled := 0; ; {
		if f.buffer, err = memory.Resize(f.scope, f.buffer[:filled], max(filled+leastRoom, cap(f.buffer))); err != nil {
			return nil, err
		}
		n, err := stream.Read(f.buffer[filled:])
		filled += n
		if errors.Is(err, io.EOF) {
			return f.buffer[:filled], nil
		} else if err != nil {
			return nil, err
		}
	}
}

// snappy reads a block that is followed by the checksum of what it holds.
func (f *inflater) snappy(block []byte) ([]byte, error) {
	const mostExpansion = 22
	end := max(len(block)-crc32.Size, 0)
	size, err := s2.DecodedLen(block[:end])
	if err != nil || size > mostExpansion*end {
		return nil, s2.ErrCorrupt
	}
	if f.buffer, err = memory.Scratch(f.scope, f.buffer, size); err != nil {
		return nil, err
	}
	data, err := s2.Decode(f.buffer, block[:end])
	if err == nil && crc32.ChecksumIEEE(data) != binary.BigEndian.Uint32(block[end:]) {
		err = errors.New("its checksum is wrong")
	}
	return data, err
}

// xzWindow returns the size of the dictionary that the first block of a stream asks for, or 0 if it is not well formed.
func xzWindow(stream []byte) int64 {
	const flagsAt, lzma2 = 13, "\x21\x01"
	if len(stream) <= flagsAt {
		return 0
	}
	flags, rest := stream[flagsAt], stream[flagsAt+1:]
	for _, hasSize := range []bool{flags&0x40 != 0, flags&0x80 != 0} {
		if _, n := binary.Uvarint(rest); hasSize && n > 0 {
			rest = rest[n:]
		}
	}
	if len(rest) < 3 || string(rest[:2]) != lzma2 {
		return 0
	}
	return int64(2|rest[2]&1) << (rest[2]&0x3f/2 + 11)
}

var (
	flateWriters = sync.Pool{New: func() any {
		w, _ := flate.NewWriter(nil, flate.DefaultCompression) // the level is valid
		return w
	}}
	zstdWriters = sync.Pool{New: func() any {
		w, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20), zstd.WithZeroFrames(true))
		return w
	}}
)

// deflate compresses the datums of a block, in room if that is large enough.
func deflate(codec string, room, data []byte) ([]byte, error) {
	out := bytes.NewBuffer(room[:0])
	var stream io.WriteCloser
	switch codec {
	case "snappy":
		return binary.BigEndian.AppendUint32(s2.EncodeSnappy(room[:cap(room)], data), crc32.ChecksumIEEE(data)), nil
	case "zstandard":
		w := zstdWriters.Get().(*zstd.Encoder)
		defer zstdWriters.Put(w)
		return w.EncodeAll(data, room[:0]), nil
	case "deflate":
		w := flateWriters.Get().(*flate.Writer)
		defer flateWriters.Put(w)
		w.Reset(out)
		stream = w
	case "xz":
		w, err := xz.WriterConfig{DictCap: 2 * blockBytes}.NewWriter(out)
		if err != nil {
			return nil, err
		}
		stream = w
	default:
		return append(room[:0], data...), nil
	}
	_, err := stream.Write(data)
	err = errors.Join(err, stream.Close())
	return out.Bytes(), err
}
