package iceberg

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/io/dataset"
)

// puffin is the format of the files that hold deletion vectors.
const puffin = "puffin"

// deletionVector is a blob in a Puffin file: its length, a mark, a bitmap, and a checksum of those two.
type deletionVector struct {
	Path                 string
	Offset, Length, Rows int64
}

// Load implements [dataset.Deletions].
func (v deletionVector) Load(w *exec.Worker) (*roaring64.Bitmap, error) {
	deleted, err := v.read(w)
	if err != nil {
		return nil, fmt.Errorf("the deletion vector in %s: %w", v.Path, err)
	}
	return deleted, nil
}

func (v deletionVector) read(w *exec.Worker) (*roaring64.Bitmap, error) {
	store, name, err := dataset.LibraryOf(w.Job).Stores.Find(v.Path)
	if err != nil {
		return nil, err
	}
	file, err := store.Open(w.Context(), name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	// Beyond this much, memory is taken only as bytes arrive.
	const trustedBytes = 8 << 20
	blob := bytes.NewBuffer(make([]byte, 0, min(v.Length, trustedBytes)+bytes.MinRead))
	if _, err := blob.ReadFrom(io.NewSectionReader(file, v.Offset, v.Length)); err != nil {
		return nil, err
	}
	deleted, err := parseVector(blob.Bytes())
	if err == nil && deleted.GetCardinality() != uint64(v.Rows) {
		err = fmt.Errorf("it has %d rows, and its manifest says %d", deleted.GetCardinality(), v.Rows)
	}
	return deleted, err
}

var errBadVector = errors.New("it is damaged")

func parseVector(blob []byte) (*roaring64.Bitmap, error) {
	const mark, word = "\xd1\xd3\x39\x64", 4
	if len(blob) < 2*word+len(mark) {
		return nil, errBadVector
	}
	body, checksum := blob[word:len(blob)-word], binary.BigEndian.Uint32(blob[len(blob)-word:])
	bitmap, isMarked := bytes.CutPrefix(body, []byte(mark))
	if !isMarked || int64(binary.BigEndian.Uint32(blob)) != int64(len(body)) || crc32.ChecksumIEEE(body) != checksum {
		return nil, errBadVector
	}
	// The library takes memory for as many parts as the bitmap claims.
	if len(bitmap) < 8 || binary.LittleEndian.Uint64(bitmap) > uint64(len(bitmap)) {
		return nil, errBadVector
	}
	deleted := roaring64.New()
	if _, err := deleted.ReadFrom(bytes.NewReader(bitmap)); err != nil {
		return nil, fmt.Errorf("%w: %w", errBadVector, err)
	}
	// Runs that take more room than an array would are valid in the format.
	if err := deleted.Validate(); err != nil && !errors.Is(err, roaring.ErrRunIntervalSize) {
		return nil, fmt.Errorf("%w: %w", errBadVector, err)
	}
	return deleted, nil
}
