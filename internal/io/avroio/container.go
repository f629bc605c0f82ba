// Package avroio reads and writes Avro's container files.
//
//	file:    header block block …
//	header:  "Obj\x01", a map with the schema and the codec, sync
//	block:   number of datums, number of bytes, the compressed datums, sync
//
// The sync marker is 16 random bytes, so a reader that starts anywhere finds the next block by searching for it.
package avroio

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/io/dataset"
)

const (
	fileMark  = "Obj\x01"
	syncBytes = 16
	// mostHeaderBytes bounds what is read into Go's heap.
	mostHeaderBytes = 16 << 20
	schemaKey       = "avro.schema"
	codecKey        = "avro.codec"
)

var (
	errNotAvro = errors.New("it is not an Avro container file")
	errShort   = errors.New("it is cut short or damaged: a block or the header ends beyond the file")
	errSync    = errors.New("it is damaged: a block does not end in the file's sync marker")
)

// window reads a file forwards, in large steps.
type window struct {
	file  dataset.File
	scope *memory.Scope
	// A read takes in up to ahead bytes, but more than it must only before horizon.
	ahead, horizon int64

	buffer []byte
	// start is where in the file the buffer starts, and at where the next byte is.
	start, at int64
}

// peek returns at least the next n bytes, unless the file ends first. They are valid until the next call.
func (w *window) peek(n int64) ([]byte, error) {
	n = min(n, w.file.Size-w.at)
	held := w.buffer[min(w.at-w.start, int64(len(w.buffer))):]
	if n <= int64(len(held)) {
		return held, nil
	}
	size := min(max(n, min(w.ahead, w.horizon-w.at)), w.file.Size-w.at)
	kept := copy(w.buffer, held)
	buffer, err := memory.Resize(w.scope, w.buffer[:kept], int(size))
	if err != nil {
		return nil, err
	}
	w.buffer, w.start = buffer, w.at
	if read, err := w.file.ReadAt(buffer[kept:], w.at+int64(kept)); read < len(buffer)-kept {
		if err == nil || errors.Is(err, io.EOF) {
			err = errShort
		}
		return nil, err
	}
	return buffer, nil
}

func (w *window) take(n int64) ([]byte, error) {
	if n < 0 || n > w.file.Size-w.at {
		return nil, errShort
	}
	data, err := w.peek(n)
	if err != nil {
		return nil, err
	}
	w.at += n
	return data[:n], nil
}

func (w *window) long() (int64, error) {
	data, err := w.peek(binary.MaxVarintLen64)
	if err != nil {
		return 0, err
	}
	n, size := binary.Varint(data)
	if size <= 0 {
		return 0, errShort
	}
	w.at += int64(size)
	return n, nil
}

// seekSync moves past the first marker that starts before end, and reports whether there is one.
func (w *window) seekSync(sync string, end int64) (bool, error) {
	for w.at < end {
		data, err := w.peek(2 * syncBytes)
		if err != nil || len(data) < syncBytes {
			return false, err
		}
		if found := bytes.Index(data, []byte(sync)); found >= 0 {
			w.at += int64(found) + syncBytes
			return w.at-syncBytes < end, nil
		}
		w.at += int64(len(data) - syncBytes + 1)
	}
	return false, nil
}

// blockHead reads how many datums and bytes a block has.
func (w *window) blockHead() (count, size int64, err error) {
	if count, err = w.long(); err != nil {
		return 0, 0, err
	}
	if size, err = w.long(); err == nil && (count < 0 || size < 0 || size > w.file.Size-w.at-syncBytes) {
		err = errShort
	}
	return count, size, err
}

func (w *window) block(sync string) (count int64, data []byte, err error) {
	count, size, err := w.blockHead()
	if err != nil {
		return 0, nil, err
	}
	if data, err = w.take(size + syncBytes); err != nil {
		return 0, nil, err
	}
	if string(data[size:]) != sync {
		return 0, nil, errSync
	}
	return count, data[:size], nil
}

// header is the start of a file.
type header struct {
	metadata map[string]string
	sync     string
	// end is where the first block starts. That block is the sample from which a file's rows are estimated.
	end, sampleRows, sampleBytes int64
}

func headerOf(file dataset.File) (*header, error) {
	if h, ok := file.Kept().(*header); ok {
		return h, nil
	}
	w := &window{file: file, ahead: 32 << 10, horizon: file.Size}
	start, err := w.peek(int64(len(fileMark)))
	if err != nil {
		return nil, err
	}
	if !bytes.HasPrefix(start, []byte(fileMark)) {
		return nil, errNotAvro
	}
	w.at, w.horizon = int64(len(fileMark)), mostHeaderBytes
	h := &header{}
	if h.metadata, err = w.metadata(); err != nil {
		return nil, err
	}
	sync, err := w.take(syncBytes)
	if err != nil {
		return nil, err
	}
	h.sync, h.end = string(sync), w.at
	if h.end < file.Size {
		if h.sampleRows, h.sampleBytes, err = w.blockHead(); err != nil {
			return nil, err
		}
	}
	file.Keep(h, int(h.end)+512)
	return h, nil
}

func (w *window) metadata() (map[string]string, error) {
	metadata := map[string]string{}
	for {
		count, err := w.long()
		if err == nil && count < 0 {
			count = -count
			_, err = w.long() // the entries' size
		}
		if err != nil || count == 0 {
			return metadata, err
		}
		for range count {
			key, err := w.headerText()
			if err != nil {
				return nil, err
			}
			if metadata[key], err = w.headerText(); err != nil {
				return nil, err
			}
		}
	}
}

func (w *window) headerText() (string, error) {
	size, err := w.long()
	if err != nil {
		return "", err
	}
	if size > mostHeaderBytes-w.at {
		return "", errors.New("it is damaged, or its header is of over 16 MiB")
	}
	text, err := w.take(size)
	return string(text), err
}
