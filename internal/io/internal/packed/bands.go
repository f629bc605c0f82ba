package packed

import (
	"encoding/binary"
	"hash/crc32"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/io/internal/scratch"
)

// headBytes start each batch in the file: its size, its rows and its checksum.
const headBytes = 16

// Bands turns columns that are too many to read at once into rows. Each band, which is a run of columns, is written to
// a spill file in turn. They are then read side by side, with only a batch of each in memory.
type Bands struct {
	scope  *memory.Scope
	file   *scratch.File
	bands  []*band
	buffer []byte
	batch  vector.Batch
}

type band struct {
	// offset is that of the next batch in the file.
	offset int64
	data   []byte
	// whole is the last batch that was read, of which so many rows were given.
	whole  *vector.Batch
	given  int
	cutter vector.Cutter
}

// NewBands returns no bands. They must be closed.
func NewBands(job *exec.Job, scope *memory.Scope) *Bands {
	return &Bands{scope: scope, file: scratch.New(job)}
}

// Divide returns where each band ends, given the memory that reading each column takes and what a band may take.
func Divide(costs []int64, room int64) (ends []int) {
	taken := int64(0)
	for i, cost := range costs {
		if taken += cost; taken > room && i > 0 {
			ends, taken = append(ends, i), cost
		}
	}
	return append(ends, len(costs))
}

// Start begins the next band.
func (b *Bands) Start() { b.bands = append(b.bands, &band{offset: b.file.Size()}) }

// Push adds rows to the band under way. Batches of the result end wherever one of any band does.
func (b *Bands) Push(batch *vector.Batch) error {
	if last := b.bands[len(b.bands)-1]; last.whole == nil {
		last.whole = vector.NewBatch(vector.TypesOf(batch.Columns))
	}
	data := vector.Sized(b.buffer, headBytes)
	for _, v := range batch.Columns {
		data = pack(data, v.Flat())
	}
	b.buffer = data
	binary.LittleEndian.PutUint64(data, uint64(len(data)-headBytes))
	binary.LittleEndian.PutUint32(data[8:], uint32(batch.Len))
	binary.LittleEndian.PutUint32(data[12:], crc32.ChecksumIEEE(data[headBytes:]))
	part, err := b.file.Extend(len(data))
	if err != nil {
		return err
	}
	return part.Write(data, 0)
}

// Next returns some more rows, of which every band must have one. They are valid until the next call.
func (b *Bands) Next() (*vector.Batch, error) {
	b.buffer = nil
	b.batch.Columns, b.batch.Len = b.batch.Columns[:0], vector.MaxRows
	for _, one := range b.bands {
		if one.given == one.whole.Len {
			if err := b.load(one); err != nil {
				return nil, err
			}
		}
		b.batch.Len = min(b.batch.Len, one.whole.Len-one.given)
	}
	for _, one := range b.bands {
		b.batch.Columns = append(b.batch.Columns, one.cutter.Piece(one.whole, one.given, one.given+b.batch.Len).Columns...)
		one.given += b.batch.Len
	}
	return &b.batch, nil
}

func (b *Bands) load(one *band) (err error) {
	var head [headBytes]byte
	if err := b.file.Read(head[:], one.offset); err != nil {
		return err
	}
	size := int(min(binary.LittleEndian.Uint64(head[:]), uint64(b.file.Size())))
	if size < cap(one.data)/4 && cap(one.data) > vector.BatchBytes/len(b.bands) {
		// Each band may have its widest rows elsewhere, and not all can keep room for them.
		memory.Free(b.scope, one.data)
		one.data = nil
	}
	// The spare word keeps an empty vector at the end from pointing past the buffer.
	if one.data, err = memory.Scratch(b.scope, one.data, size+word); err != nil {
		return err
	}
	if err := b.file.Read(one.data[:size], one.offset+headBytes); err != nil {
		return err
	}
	if crc32.ChecksumIEEE(one.data[:size]) != binary.LittleEndian.Uint32(head[12:]) {
		return fault.New("SPILL_FAILED", "rows that were spilled came back from the disk damaged")
	}
	data := one.data
	for _, v := range one.whole.Columns {
		data = unpack(v, data)
	}
	one.whole.Len, one.given = int(binary.LittleEndian.Uint32(head[8:])), 0
	one.offset += int64(headBytes + size)
	return nil
}

// Close frees the file. The last rows stay valid as long as the scope.
func (b *Bands) Close() { b.file.Close() }
