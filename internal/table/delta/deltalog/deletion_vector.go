package deltalog

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"path"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/google/uuid"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/io/storage"
)

// DeletionVector says where the numbers of a file's deleted rows are.
type DeletionVector struct {
	// StorageType is "u" for a file that a UUID names, "p" for one at a path, and "i" for a vector in the log itself.
	StorageType  string `json:"storageType"`
	PathOrInline string `json:"pathOrInlineDv"`
	Offset       *int32 `json:"offset,omitempty"`
	Size         int32  `json:"sizeInBytes"`
	Cardinality  int64  `json:"cardinality"`
}

const classVector = "DELTA_DELETION_VECTOR_DAMAGED"

// Path returns the vector's file as the log would spell it, or "" if the vector is in the log itself.
func (v *DeletionVector) Path() (string, error) {
	const encodedUUID = 20
	switch split := len(v.PathOrInline) - encodedUUID; {
	case v.StorageType == "i":
		return "", nil
	case v.StorageType == "p" && v.PathOrInline != "":
		return v.PathOrInline, nil
	case v.StorageType == "u" && split >= 0:
		if id, ok := decodeZ85(v.PathOrInline[split:]); ok {
			return EncodePath(path.Join(v.PathOrInline[:split], "deletion_vector_"+uuid.UUID(id).String()+".bin")), nil
		}
	}
	return "", fault.New(classVector, "a deletion vector has the storage type %q and the place %q, which name no file",
		v.StorageType, v.PathOrInline)
}

// StoredVector is a deletion vector as plain data that needs no table.
type StoredVector struct {
	// Name is that of its file in the table's store. It is empty if Inline has the vector.
	Name, Inline              string
	Offset, Size, Cardinality int64
}

// LocateVector finds a vector, and reads nothing.
func (l Log) LocateVector(v *DeletionVector) (StoredVector, error) {
	stored := StoredVector{Size: int64(v.Size), Cardinality: v.Cardinality}
	if v.Offset != nil {
		stored.Offset = int64(*v.Offset)
	}
	logged, err := v.Path()
	if err == nil && logged != "" {
		stored.Name, err = l.Locate(logged)
	} else {
		stored.Inline = v.PathOrInline
	}
	return stored, err
}

// Read returns the numbers of the deleted rows, which count from 0. A vector in the log needs no store.
func (v StoredVector) Read(ctx context.Context, store storage.Store) (*roaring64.Bitmap, error) {
	data, err := v.bytes(ctx, store)
	var rows *roaring64.Bitmap
	if err == nil {
		rows, err = decodeBitmap(data, v.Cardinality)
	}
	if err == nil || errors.Is(err, context.Canceled) {
		return rows, err
	} else if v.Name == "" {
		return nil, fault.New(classVector, "cannot read a deletion vector in the log: %w", err)
	}
	return nil, fault.New(classVector, "cannot read the deletion vector at byte %d of %s: %w", v.Offset, v.Name, err)
}

var errVectorSize = errors.New("it has not the size that the log gives")

func (v StoredVector) bytes(ctx context.Context, store storage.Store) ([]byte, error) {
	if v.Size < 0 || v.Offset < 0 {
		return nil, errVectorSize
	}
	if v.Name == "" {
		data, ok := decodeZ85(v.Inline)
		if !ok || int64(len(data)) < v.Size {
			return nil, errVectorSize
		}
		return data[:v.Size], nil
	}
	file, err := store.Open(ctx, v.Name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	// The size comes before the data, and the checksum after it. Memory is taken only as the bytes arrive.
	const word, mostAtOnce = 4, 1 << 20
	var framed bytes.Buffer
	framed.Grow(int(min(v.Size, mostAtOnce)) + 2*word + bytes.MinRead)
	if _, err := framed.ReadFrom(io.NewSectionReader(file, v.Offset, v.Size+2*word)); err != nil {
		return nil, err
	}
	all := framed.Bytes()
	if int64(len(all)) != v.Size+2*word || int64(binary.BigEndian.Uint32(all)) != v.Size {
		return nil, errVectorSize
	}
	data := all[word : len(all)-word]
	if crc32.ChecksumIEEE(data) != binary.BigEndian.Uint32(all[len(all)-word:]) {
		return nil, errors.New("its checksum is wrong")
	}
	return data, nil
}

// portableMagic starts a bitmap in Roaring's portable format.
const portableMagic = 1681511377

var errBitmap = errors.New("it is no bitmap in the portable format")

func decodeBitmap(data []byte, cardinality int64) (_ *roaring64.Bitmap, err error) {
	const header, leastBucket = 12, 12
	if len(data) < header || binary.LittleEndian.Uint32(data) != portableMagic ||
		binary.LittleEndian.Uint64(data[4:]) > uint64(len(data)/leastBucket) {
		return nil, errBitmap
	}
	// The library trusts what it reads, and its Validate refuses containers that are merely not the smallest.
	defer func() {
		if recover() != nil {
			err = errBitmap
		}
	}()
	rows := roaring64.New()
	if _, err := rows.ReadFrom(bytes.NewReader(data[4:])); err != nil {
		return nil, errBitmap
	}
	if count := rows.GetCardinality(); count != uint64(cardinality) {
		return nil, fmt.Errorf("it has %d rows, and the log says %d", count, cardinality)
	}
	var count int64
	var least uint64
	for all := rows.Iterator(); all.HasNext(); count++ {
		row := all.Next()
		if row < least || row > math.MaxInt64 {
			return nil, errBitmap
		}
		least = row + 1
	}
	if count != cardinality {
		return nil, errBitmap
	}
	return rows, nil
}

const z85Digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"

// decodeZ85 makes four bytes of each five characters.
func decodeZ85(text string) (data []byte, ok bool) {
	for ; len(text) >= 5; text = text[5:] {
		var word uint64
		for _, b := range []byte(text[:5]) {
			digit := strings.IndexByte(z85Digits, b)
			if word = word*85 + uint64(digit); digit < 0 || word > math.MaxUint32 {
				return nil, false
			}
		}
		data = binary.BigEndian.AppendUint32(data, uint32(word))
	}
	return data, text == ""
}
