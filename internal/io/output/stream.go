package output

import (
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/io/storage"
)

// The most that a block holds. Readers divide a file among their workers by blocks.
const (
	blockRows  = 512 << 10
	blockBytes = 32 << 20
)

const mostOpenFiles = 128

// stream writes blocks to files of one output, and starts another file when one is full. It is for one goroutine at
// a time.
type stream struct {
	*write
	to        *destination
	partition int

	writer storage.Writer // nil between files
	file   stagedFile
	footer Footer
}

func (s *stream) append(block Block) error {
	if s.file.rows+block.Rows > s.MaxFileRows || s.file.bytes+int64(len(block.Data)) > s.MaxFileBytes-s.MaxFileBytes/16 {
		if err := s.endFile(); err != nil {
			return err
		}
	}
	if s.writer == nil {
		if err := s.startFile(); err != nil {
			return err
		}
	}
	if err := s.footer.Add(s.footers, s.format, block); err != nil {
		return err
	}
	s.file.rows += block.Rows
	return s.put(block.Data)
}

func (s *stream) startFile() (err error) {
	if s.writer, s.file, err = s.staging.create(s.to, s.partition); err != nil {
		return err
	}
	return s.put(s.format.Header())
}

func (s *stream) put(data []byte) error {
	s.file.bytes += int64(len(data))
	_, err := s.writer.Write(data)
	return err
}

// pause lets go of the open file until the next block. Where the store cannot, it ends the file if many are open.
func (s *stream) pause() error {
	if pauser, ok := s.writer.(storage.Pauser); ok {
		return pauser.Pause()
	}
	if s.staging.openFiles() > mostOpenFiles {
		return s.endFile()
	}
	return nil
}

func (s *stream) endFile() error {
	if s.writer == nil {
		return nil
	}
	if err := s.footer.Write(s.footers, s.format, s.put); err != nil {
		return err
	}
	s.staging.finish(s.writer, s.file)
	s.writer, s.file = nil, stagedFile{}
	return nil
}

// blocker cuts rows into blocks of a good size.
type blocker struct {
	encoder Encoder
	// blocks owns the Data of each block until emit, or whoever that hands it to, frees it.
	blocks *memory.Scope
	emit   func(Block) error

	rows, maxRows, maxBytes int
	piece                   *vector.Batch
}

func (w *write) newBlocker(buffers, blocks *memory.Scope, emit func(Block) error) *blocker {
	return &blocker{
		encoder: w.format.NewEncoder(buffers.Child("encoding files")), blocks: blocks, emit: emit,
		maxRows: int(min(blockRows, w.MaxFileRows)), maxBytes: int(min(w.workerShare(blockBytes), w.MaxFileBytes/4)),
		piece: vector.NewBatch(w.storedTypes()),
	}
}

// push takes the rows [from, to) of a batch of the stored columns.
func (b *blocker) push(batch *vector.Batch, from, to int) error {
	for from < to {
		n := min(to-from, b.maxRows-b.rows, vector.BatchRows)
		b.piece.View(batch, from, from+n)
		if err := b.encoder.Append(b.piece); err != nil {
			return err
		}
		from += n
		b.rows += n
		if b.rows == b.maxRows || b.encoder.Size() >= b.maxBytes {
			if err := b.cut(); err != nil {
				return err
			}
		}
	}
	return nil
}

// cut ends the block under way, if there is one.
func (b *blocker) cut() error {
	if b.rows == 0 {
		return nil
	}
	b.rows = 0
	block, err := b.encoder.Finish(b.blocks)
	if err != nil {
		return err
	}
	return b.emit(block)
}

// pick makes dst the columns of src at the positions.
func pick(dst, src *vector.Batch, positions []int) *vector.Batch {
	dst.Columns, dst.Len = dst.Columns[:0], src.Len
	for _, position := range positions {
		dst.Columns = append(dst.Columns, src.Columns[position])
	}
	return dst
}
