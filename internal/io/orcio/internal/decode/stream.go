package decode

import (
	"errors"
	"fmt"

	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/io/orcio/internal/codec"
	"github.com/keel/keel/internal/io/orcio/internal/meta"
)

// padding is the capacity that follows the bytes of a stream, so that the last of them can be read as whole words.
const padding = codec.Slack

// plainChunk is how much of a stream that is not compressed is ready at once.
const plainChunk = 64 << 10

var (
	errShort    = errors.New("a stream ends before its values do")
	errPosition = errors.New("its row index points outside a stream")
)

// stream gives the bytes of one of a column's streams, and holds about one chunk of them at a time.
type stream struct {
	stripe *Stripe
	meta.Stream
	// slot is where its positions start among those of an entry in the row index, or -1 if it is read whole.
	slot int

	// data is the bytes that are ready, at the end of what buffer holds.
	data, buffer []byte
	// chunk is the bytes of the last chunk, which is stored from chunkAt up to next.
	chunk         []byte
	chunkAt, next int64

	// window has stored bytes from windowAt on. It is filled ahead of need, though not beyond horizon.
	window            []byte
	windowAt, horizon int64
}

func (s *stream) end() int64 { return s.Offset + s.Size }

// want makes at least n bytes ready, or all that are left. Those that were taken before are then no longer valid.
func (s *stream) want(n int) error {
	for len(s.data) < n && s.next < s.end() {
		if err := s.load(); err != nil {
			return err
		}
	}
	return nil
}

// take returns the next n bytes, which are valid until the stream is next used.
func (s *stream) take(n int) ([]byte, error) {
	if len(s.data) < n {
		if err := s.want(n); err != nil {
			return nil, err
		}
		if len(s.data) < n {
			return nil, errShort
		}
	}
	taken := s.data[:n]
	s.data = s.data[n:]
	return taken, nil
}

// load adds the next chunk to the bytes that are ready.
func (s *stream) load() error {
	if s.stripe.Footer.Codec == codec.None {
		body, err := s.stored(s.next, int(min(plainChunk, s.end()-s.next)))
		if err != nil {
			return err
		}
		return s.add(body, len(body))
	}
	header, err := s.stored(s.next, codec.HeaderBytes)
	if err != nil {
		return err
	}
	length, isPlain := codec.Header(header)
	body, err := s.stored(s.next+codec.HeaderBytes, length)
	switch {
	case err != nil:
		return err
	case isPlain:
		return s.add(body, codec.HeaderBytes+length)
	}
	return s.inflate(body)
}

func (s *stream) inflate(body []byte) (err error) {
	// A chunk does not say how long it is. A small stream borrows a block, so that a wide table need not hold thousands.
	block := s.stripe.Footer.BlockBytes
	borrows := s.Size < int64(block/16)
	var room []byte
	if borrows {
		s.stripe.block, err = memory.Scratch(s.stripe.Scope, s.stripe.block, block+padding)
		room = s.stripe.block
	} else {
		room, err = s.room(block)
	}
	if err != nil {
		return err
	}
	n, err := s.stripe.Footer.Codec.Decompress(room[:block], body)
	switch {
	case err != nil:
		return fmt.Errorf("a chunk is damaged: %w", err)
	case borrows:
		return s.add(room[:n], codec.HeaderBytes+len(body))
	}
	s.added(n, codec.HeaderBytes+len(body))
	return nil
}

// room returns n bytes that follow those which are ready.
func (s *stream) room(n int) ([]byte, error) {
	kept := len(s.data)
	if need := kept + n + padding; need > len(s.buffer) {
		larger, err := memory.Alloc[byte](s.stripe.Scope, max(need+need/8, 2*kept))
		if err != nil {
			return nil, err
		}
		copy(larger, s.data)
		memory.Free(s.stripe.Scope, s.buffer)
		s.buffer = larger[:cap(larger)]
	} else if cap(s.data) != cap(s.buffer) {
		copy(s.buffer, s.data)
	}
	s.data, s.chunk = s.buffer[:kept], nil
	return s.buffer[kept : kept+n], nil
}

func (s *stream) add(chunk []byte, stored int) error {
	room, err := s.room(len(chunk))
	if err == nil {
		s.added(copy(room, chunk), stored)
	}
	return err
}

func (s *stream) added(n, stored int) {
	s.data = s.data[:len(s.data)+n]
	s.chunk, s.chunkAt, s.next = s.data[len(s.data)-n:], s.next, s.next+int64(stored)
}

// stored returns bytes of the file, which are valid until the next call.
func (s *stream) stored(offset int64, n int) (_ []byte, err error) {
	if offset+int64(n) > s.end() {
		return nil, errShort
	}
	if bytes := s.stripe.fetched(offset, int64(n)); bytes != nil {
		return bytes, nil
	}
	var held []byte
	if skipped := offset - s.windowAt; 0 <= skipped && skipped < int64(len(s.window)) {
		held = s.window[skipped:]
	}
	if len(held) >= n {
		return held[:n], nil
	}
	// The next chunk's header comes along, which saves a read for each chunk.
	size := min(max(int64(n+codec.HeaderBytes), min(s.stripe.ReadAhead, s.horizon-offset)), s.end()-offset)
	kept := copy(s.window, held)
	if s.window, err = memory.Resize(s.stripe.Scope, s.window[:kept], int(size)); err != nil {
		return nil, err
	}
	s.windowAt = offset
	return s.window[:n], meta.ReadAt(s.stripe.File, s.window[kept:], offset+int64(kept))
}

// seek moves to where a group of rows starts, and returns the positions that follow the stream's own.
func (s *stream) seek(positions []int64) (rest []int64, err error) {
	at, within, rest := s.Offset+positions[s.slot], int64(0), positions[s.slot+1:]
	if s.stripe.Footer.Codec != codec.None {
		within, rest = rest[0], rest[1:]
	}
	if at > s.end() || within > int64(s.stripe.Footer.BlockBytes) {
		return nil, errPosition
	}
	if s.chunk != nil && at == s.chunkAt {
		s.data = s.chunk
	} else {
		s.data, s.chunk, s.next = nil, nil, at
	}
	_, err = s.take(int(within))
	return rest, err
}
