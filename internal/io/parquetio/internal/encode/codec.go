package encode

import (
	"bytes"
	"errors"
	"sync"

	"github.com/klauspost/compress/gzip"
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

// compress returns the page compressed, in room if the codec needs any.
func (c *compressor) compress(codec format.CompressionCodec, room, page []byte, hasLongs bool) ([]byte, error) {
	switch codec {
	case format.Snappy:
		return c.snappy(room, page, hasLongs), nil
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
