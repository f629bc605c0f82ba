// Package codec compresses and decompresses the chunks of ORC's streams.
//
// In a compressed file, each stream is a series of chunks. A chunk starts with three bytes, in little-endian order:
// its length times two, plus one if it is stored as it is.
package codec

import (
	"bytes"
	"errors"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/keel/keel/internal/base/simd"
)

// Kind is a codec, by its number in a file.
type Kind uint64

// The codecs.
const (
	None Kind = iota
	Zlib
	Snappy
	LZO
	LZ4
	Zstd
	Brotli
)

const (
	// HeaderBytes start each chunk.
	HeaderBytes = 3
	// Slack is the capacity beyond its length with which a buffer is filled fastest.
	Slack = 64
)

var errTooLong = errors.New("a chunk is longer than the file's block size")

// Header reads the start of a chunk.
func Header(b []byte) (length int, isPlain bool) {
	return int(b[0])>>1 | int(b[1])<<7 | int(b[2])<<15, b[0]&1 == 1
}

type inflater struct {
	source bytes.Reader
	flate  io.Reader
}

var (
	zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
		return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
	})
	inflaters = sync.Pool{New: func() any { return &inflater{flate: flate.NewReader(nil)} }}
)

// Decompress fills the start of dst from the body of a chunk, and returns how many bytes that took.
func (k Kind) Decompress(dst, src []byte) (int, error) {
	switch k {
	case Snappy:
		n, err := s2.DecodedLen(src)
		if err != nil || n > len(dst) {
			return 0, errTooLong
		}
		return n, simd.DecodeSnappy(dst[:n], src)
	case Zstd:
		decoder, err := zstdDecoder()
		if err != nil {
			return 0, err
		}
		out, err := decoder.DecodeAll(src, dst[:0:min(cap(dst), len(dst)+Slack)])
		if err == nil && (len(out) > len(dst) || len(out) > 0 && &out[0] != &dst[0]) {
			err = errTooLong
		}
		return len(out), err
	case LZ4:
		return lz4.UncompressBlock(src, dst)
	case LZO:
		return decodeLZO(dst, src)
	case Brotli:
		return readAll(dst, brotli.NewReader(bytes.NewReader(src)))
	}
	f := inflaters.Get().(*inflater)
	defer inflaters.Put(f)
	f.source.Reset(src)
	defer f.source.Reset(nil)
	if err := f.flate.(flate.Resetter).Reset(&f.source, nil); err != nil {
		return 0, err
	}
	return readAll(dst, f.flate)
}

func readAll(dst []byte, r io.Reader) (filled int, err error) {
	for err == nil && filled < len(dst) {
		var n int
		n, err = r.Read(dst[filled:])
		filled += n
	}
	if err == nil {
		if _, err = io.CopyN(io.Discard, r, 1); err == nil {
			err = errTooLong
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return filled, err
}

var (
	flateWriters = sync.Pool{New: func() any {
		w, _ := flate.NewWriter(nil, flate.DefaultCompression) // the level is valid
		return w
	}}
	zstdWriters = sync.Pool{New: func() any {
		w, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20), zstd.WithEncoderCRC(false))
		return w
	}}
)

// Bound returns the room that AppendChunk needs for so many bytes.
func Bound(n int) int { return n + n/6 + 256 }

// AppendChunk appends a chunk of the data, within a capacity of its [Bound]. It writes neither LZO nor Brotli.
func (k Kind) AppendChunk(dst, data []byte) []byte {
	if k == None {
		return append(dst, data...)
	}
	start := len(dst) + HeaderBytes
	body, header := k.compress(dst[start:start+Bound(len(data))-HeaderBytes], data), 0
	// What hardly shrinks is not worth the time of each reading.
	if len(body) == 0 || len(body) >= len(data)-len(data)/32 {
		body, header = data, 1
	}
	header |= len(body) << 1
	return append(append(dst, byte(header), byte(header>>8), byte(header>>16)), body...)
}

// compress returns nothing if it fails, and the data is then stored as it is.
func (k Kind) compress(room, data []byte) []byte {
	switch k {
	case Snappy:
		return s2.EncodeSnappy(room, data)
	case LZ4:
		n, _ := lz4.CompressBlock(data, room, nil)
		return room[:n]
	case Zstd:
		w := zstdWriters.Get().(*zstd.Encoder)
		defer zstdWriters.Put(w)
		return w.EncodeAll(data, room[:0])
	case Zlib:
		w, out := flateWriters.Get().(*flate.Writer), bytes.NewBuffer(room[:0])
		defer flateWriters.Put(w)
		w.Reset(out)
		defer w.Reset(nil)
		if _, err := w.Write(data); errors.Join(err, w.Close()) == nil {
			return out.Bytes()
		}
	}
	return nil
}
