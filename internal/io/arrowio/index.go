package arrowio

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow/go/v15/arrow/ipc"
	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/keel/keel/internal/io/dataset"
)

const (
	fileMark     = "ARROW1"
	continuation = 0xFFFFFFFF
	// maxMetadata bounds a footer, and a message without its body.
	maxMetadata = 64 << 20
)

var errCutShort = errors.New("it is cut short, or is not Arrow")

// index lists the messages of a file or a stream.
type index struct {
	// schema is a message.
	schema  []byte
	columns []column
	// blocks are in the order in which they are read.
	blocks []block
}

// block places a message. Head counts the bytes before its body.
type block struct {
	Offset, Head, Body int64
	isDictionary       bool
}

// readRange checks the range before it takes memory for it.
func readRange(file dataset.File, offset, size int64) ([]byte, error) {
	if offset < 0 || size < 0 || size > maxMetadata || offset > file.Size-size {
		return nil, errCutShort
	}
	data := make([]byte, size)
	return data, readFull(file, offset, data)
}

func readFull(file dataset.File, offset int64, data []byte) error {
	_, err := io.ReadFull(io.NewSectionReader(file, offset, int64(len(data))), data)
	return err
}

// lengthOf returns the bytes of a message's prefix and of its metadata. Before Arrow 0.15 the prefix was only the
// length.
func lengthOf(head []byte) (prefix, metadata int64) {
	if first := binary.LittleEndian.Uint32(head); first != continuation {
		return 4, int64(first)
	}
	return 8, int64(binary.LittleEndian.Uint32(head[4:]))
}

func indexOf(file dataset.File) (x *index, err error) {
	if kept, ok := file.Kept().(*index); ok {
		return kept, nil
	}
	start, err := readRange(file, 0, 8)
	if err != nil {
		return nil, err
	}
	x = &index{}
	err = contained(func() error {
		read := x.readStream
		if string(start[:len(fileMark)]) == fileMark {
			read = x.readFooter
		}
		if err := read(file); err != nil {
			return err
		}
		room := len(x.schema)
		if err := checkFields(rootOf(x.schema).child(messageHeader), schemaFields, schemaMetadata, 0, &room); err != nil {
			return err
		}
		return x.describeColumns()
	})
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(x.blocks, func(b block) bool {
		return b.Offset < 0 || b.Head < 8 || b.Body < 0 || b.Body > file.Size-b.Offset-b.Head
	}) {
		return nil, errCutShort
	}
	file.Keep(x, 2*len(x.schema)+32*len(x.blocks))
	return x, nil
}

// readStream takes the end of the file after a whole message for the end of the stream, as the format allows.
func (x *index) readStream(file dataset.File) error {
	for offset := int64(0); offset < file.Size; {
		head, err := readRange(file, offset, min(8, file.Size-offset))
		if err != nil {
			return err
		}
		prefix, size := lengthOf(head)
		if size == 0 {
			if offset+prefix < file.Size {
				return fmt.Errorf("more follows the end of its stream, at byte %d", offset)
			}
			break
		}
		metadata, err := readRange(file, offset+prefix, size)
		if err != nil {
			return err
		}
		message := rootOf(metadata)
		b := block{Offset: offset, Head: prefix + size, Body: message.number(messageBodyLength)}
		kind := ipc.MessageType(message.GetByteSlot(slot(messageKind), 0))
		b.isDictionary = kind == ipc.MessageDictionaryBatch
		switch {
		case b.Body < 0 || b.Body > file.Size:
			return errCutShort
		case offset == 0:
			x.schema = metadata
		default:
			x.blocks = append(x.blocks, b)
		}
		offset += b.Head + b.Body
	}
	return nil
}

func (x *index) readFooter(file dataset.File) error {
	const tailBytes = 4 + int64(len(fileMark))
	tail, err := readRange(file, file.Size-tailBytes, tailBytes)
	if err != nil {
		return err
	}
	if string(tail[4:]) != fileMark {
		return errCutShort
	}
	size := int64(binary.LittleEndian.Uint32(tail))
	data, err := readRange(file, file.Size-tailBytes-size, size)
	if err != nil {
		return err
	}
	footer := rootOf(data)
	for _, n := range []int{footerDictionaries, footerRecords} {
		_, blocks := footer.vector(n, blockBytes)
		for b := range slices.Chunk(blocks, blockBytes) {
			x.blocks = append(x.blocks, block{
				Offset: int64At(b, 0), Head: int64(binary.LittleEndian.Uint32(b[8:])), Body: int64At(b, 16),
				isDictionary: n == footerDictionaries,
			})
		}
	}
	b := flatbuffers.NewBuilder(len(data) + 64)
	schema := embed(b, footer.child(footerSchema))
	b.StartObject(messageBodyLength + 1)
	b.PrependInt16Slot(messageVersion, footer.GetInt16Slot(slot(footerVersion), 0), 0)
	b.PrependByteSlot(messageKind, byte(ipc.MessageSchema), 0)
	b.PrependUOffsetTSlot(messageHeader, schema, 0)
	b.Finish(b.EndObject())
	x.schema = b.FinishedBytes()
	return nil
}
