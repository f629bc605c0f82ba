package encode

import (
	"bytes"
	"encoding/binary"
	"errors"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
)

var (
	gzipWriters = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}
	zstdWriters = sync.Pool{New: func() any {
		// NewWriter fails only for invalid options.
		w, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20),
			zstd.WithEncoderCRC(false), zstd.WithZeroFrames(true))
		return w
	}}
)

// compressedBound returns a size that no codec's output exceeds.
func compressedBound(n int) int { return n + n/6 + 128 }

// After a page of at least trialBytes that Snappy shrank by less than an eighth, restPages are not searched for repeats.
const trialBytes, restPages = 4 << 10, 15

// compressor compresses pages that are alike.
type compressor struct{ resting int }

func (c *compressor) snappy(room, page []byte) []byte {
	if len(page) < trialBytes {
		return s2.EncodeSnappy(room, page)
	}
	if c.resting > 0 {
		const literalOfAnyLength = 63 << 2
		c.resting--
		room = append(binary.AppendUvarint(room[:0], uint64(len(page))), literalOfAnyLength)
		return append(binary.LittleEndian.AppendUint32(room, uint32(len(page)-1)), page...)
	}
	body := s2.EncodeSnappy(room, page)
	if len(body) > len(page)-len(page)/8 {
		c.resting = restPages
	}
	return body
}

// compress returns the page compressed, in room if the codec needs any.
func (c *compressor) compress(codec format.CompressionCodec, room, page []byte) ([]byte, error) {
	switch codec {
	case format.Snappy:
		return c.snappy(room, page), nil
	case format.Zstd:
		w := zstdWriters.Get().(*zstd.Encoder)
		defer zstdWriters.Put(w)
		return w.EncodeAll(page, room[:0]), nil
	case format.Gzip:
		w := gzipWriters.Get().(*gzip.Writer)
		defer gzipWriters.Put(w)
		out := bytes.NewBuffer(room[:0])
		w.Reset(out)
		defer w.Reset(nil)
		_, err := w.Write(page)
		err = errors.Join(err, w.Close())
		return out.Bytes(), err
	}
	return page, nil
}
