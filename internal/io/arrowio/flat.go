package arrowio

import (
	"encoding/binary"
	"errors"
	"fmt"

	flatbuffers "github.com/google/flatbuffers/go"
)

// The slots of the tables in Arrow's Message.fbs, Schema.fbs and File.fbs.
const (
	messageVersion, messageKind, messageHeader, messageBodyLength  = 0, 1, 2, 3
	footerVersion, footerSchema, footerDictionaries, footerRecords = 0, 1, 2, 3
	schemaByteOrder, schemaFields, schemaMetadata                  = 0, 1, 2
	fieldKind, fieldType, fieldChildren, fieldMetadata             = 2, 3, 5, 6
	fixedBinaryWidth                                               = 0
	pairKey, pairValue                                             = 0, 1
	batchLength, batchNodes, batchBuffers, batchCodec, batchViews  = 0, 1, 2, 3, 4
	codecKind, zstdKind                                            = 0, 1
	dictionaryData                                                 = 1

	timeKind, unionKind, fixedBinaryKind, mapKind = 9, 14, 15, 17

	version5   = 4
	blockBytes = 24
	pairBytes  = 16
	maxDepth   = 64

	mostBuffer, mostUnbackedRows = 1 << 40, 1 << 24
)

var errDamaged = errors.New("it is damaged, or is not Arrow")

// contained turns a panic into an error. Arrow's library and flatbuffers check bounds only so.
func contained(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w (%v)", errDamaged, cause)
		}
	}()
	return work()
}

// table reads flatbuffers, for which Arrow's own code is not exported. Its methods panic on damage.
type table struct{ flatbuffers.Table }

func rootOf(data []byte) table {
	return table{flatbuffers.Table{Bytes: data[:len(data):len(data)], Pos: flatbuffers.GetUOffsetT(data)}}
}

func slot(n int) flatbuffers.VOffsetT { return flatbuffers.VOffsetT(4 + 2*n) }

func (t table) has(n int) bool     { return t.Offset(slot(n)) != 0 }
func (t table) int32(n int) int32  { return t.GetInt32Slot(slot(n), 0) }
func (t table) number(n int) int64 { return t.GetInt64Slot(slot(n), 0) }

func (t table) at(pointer flatbuffers.UOffsetT) table {
	return table{flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(pointer)}}
}

func (t table) child(n int) table { return t.at(t.Pos + flatbuffers.UOffsetT(t.Offset(slot(n)))) }

// vector returns where a vector starts, and its bytes.
func (t table) vector(n, itemBytes int) (flatbuffers.UOffsetT, []byte) {
	offset := flatbuffers.UOffsetT(t.Offset(slot(n)))
	if offset == 0 {
		return 0, nil
	}
	start := t.Vector(offset)
	return start, t.Bytes[start:][:t.VectorLen(offset)*itemBytes]
}

// tables returns the items of a vector of tables.
func (t table) tables(n int) (items []table) {
	start, pointers := t.vector(n, 4)
	for at := 0; at < len(pointers); at += 4 {
		items = append(items, t.at(start+flatbuffers.UOffsetT(at)))
	}
	return items
}

func (t table) text(n int) string {
	_, bytes := t.vector(n, 1)
	return string(bytes)
}

func int64At(data []byte, at int) int64 { return int64(binary.LittleEndian.Uint64(data[at:])) }

// checkFields walks the fields of a schema or of a field, since Arrow's library would follow a loop of them, and take
// memory for as many as they claim. Room is how many bytes of vectors there can still be.
func checkFields(t table, fields, metadata, depth int, room *int) error {
	_, pointers := t.vector(fields, 4)
	_, pairs := t.vector(metadata, 4)
	if *room -= len(pointers) + len(pairs); *room < 0 {
		return errDamaged
	}
	if depth > maxDepth {
		return fmt.Errorf("its types are nested more than %d deep, which is the limit", maxDepth)
	}
	for _, field := range t.tables(fields) {
		if field.GetByteSlot(slot(fieldKind), 0) == unionKind {
			return errors.New("Arrow's unions have no SQL type") //nolint:staticcheck // it starts with a name
		}
		if err := checkFields(field, fieldChildren, fieldMetadata, depth+1, room); err != nil {
			return err
		}
	}
	return nil
}

// checkBatch compares the sizes that a record batch claims with its body, and returns the bytes that it has once it is
// decompressed, and how many values.
func checkBatch(batch table, body []byte) (bytes, values int64, _ error) {
	_, buffers := batch.vector(batchBuffers, pairBytes)
	for at := 0; at < len(buffers); at += pairBytes {
		buffer := body[int64At(buffers, at):][:int64At(buffers, at+8)]
		size := int64(len(buffer))
		if size > 0 && batch.has(batchCodec) && int64At(buffer, 0) != -1 {
			size = int64At(buffer, 0)
		}
		if bytes += size; size < 0 || size > mostBuffer || bytes > mostBuffer {
			return 0, 0, errDamaged
		}
	}
	// A value takes a bit at least, unless its type is null.
	mostRows := uint64(max(8*bytes, mostUnbackedRows))
	sound := uint64(batch.number(batchLength)) <= mostRows
	_, nodes := batch.vector(batchNodes, pairBytes)
	for at := 0; at < len(nodes); at += pairBytes {
		sound = sound && uint64(int64At(nodes, at)) <= mostRows
		values += int64At(nodes, at)
	}
	_, views := batch.vector(batchViews, 8)
	for at := 0; at < len(views); at += 8 {
		sound = sound && uint64(int64At(views, at)) <= uint64(len(buffers)/pairBytes)
	}
	if !sound {
		return 0, 0, errDamaged
	}
	return bytes, values, nil
}

// embed copies the buffer of a table into a builder, and returns the table's place there. A table refers to its parts
// by distance, so it need not be built anew.
func embed(b *flatbuffers.Builder, t table) flatbuffers.UOffsetT {
	b.Prep(8, len(t.Bytes))
	return b.CreateByteVector(t.Bytes) - flatbuffers.SizeUOffsetT - t.Pos
}
