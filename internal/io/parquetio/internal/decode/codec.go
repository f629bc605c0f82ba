package decode

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"github.com/keel/keel/internal/base/simd"
)

var errWrongSize = errors.New("it is not of the size that its header claims")

// mostExpansion is the most bytes that one compressed byte can stand for, in the codecs that have such a bound.
var mostExpansion = map[format.CompressionCodec]int{
	format.Uncompressed: 1, format.Snappy: 22, format.Lz4: 255, format.Lz4Raw: 255, format.Gzip: 1032,
}

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
})

var gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}

// decompress fills dst exactly. Both slices are padded.
func decompress(codec format.CompressionCodec, dst, src []byte) error {
	if len(dst) == 0 {
		return nil
	}
	switch codec {
	case format.Uncompressed:
		copy(dst, src)
		return sized(len(src), dst, nil)
	case format.Snappy:
		if n, err := s2.DecodedLen(src); sized(n, dst, err) != nil {
			return sized(n, dst, err)
		}
		return simd.DecodeSnappy(dst, src)
	case format.Zstd:
		decoder, err := zstdDecoder()
		if err != nil {
			return err
		}
		out, err := decoder.DecodeAll(src, dst[:0:len(dst)+padding])
		return sized(len(out), dst, err)
	case format.Gzip:
		reader := gzipReaders.Get().(*gzip.Reader)
		defer gzipReaders.Put(reader)
		if err := reader.Reset(bytes.NewReader(src)); err != nil {
			return err
		}
		return readAll(dst, reader)
	case format.Brotli:
		return readAll(dst, brotli.NewReader(bytes.NewReader(src)))
	case format.Lz4, format.Lz4Raw:
		// Writers disagree on whether the older of these has Hadoop's framing.
		if codec == format.Lz4 && hadoopLZ4(dst, src) {
			return nil
		}
		n, err := lz4.UncompressBlock(src, dst)
		return sized(n, dst, err)
	}
	return unknownCodec(codec)
}

func unknownCodec(codec format.CompressionCodec) error {
	return fmt.Errorf("its codec is %s, which Keel does not support", codec)
}

func sized(n int, dst []byte, err error) error {
	if err == nil && n != len(dst) {
		return errWrongSize
	}
	return err
}

// readAll reads on to the stream's end, which is where its checksum is checked.
func readAll(dst []byte, r io.Reader) error {
	if _, err := io.ReadFull(r, dst); err != nil {
		return err
	}
	n, err := io.CopyN(io.Discard, r, 1)
	if errors.Is(err, io.EOF) {
		return nil
	}
	return sized(len(dst)+int(n), dst, err)
}

// hadoopLZ4 decodes frames of a decoded length and then blocks, each behind its own length.
func hadoopLZ4(dst, src []byte) bool {
	for frame := 0; len(src) >= 4; {
		length := int(binary.BigEndian.Uint32(src))
		src = src[4:]
		if frame == 0 {
			frame = length
			continue
		}
		if length > len(src) || frame > len(dst) {
			return false
		}
		n, err := lz4.UncompressBlock(src[:length], dst[:frame])
		if err != nil {
			return false
		}
		dst, src, frame = dst[n:], src[length:], frame-n
	}
	return len(dst) == 0 && len(src) == 0
}
