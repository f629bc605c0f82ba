// Package arrowio reads and writes Arrow IPC files and streams. Programs use it through a frame.
package arrowio

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/ipc"
	arrowmemory "github.com/apache/arrow/go/v15/arrow/memory"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/io/evolve"
	"github.com/keel/keel/internal/io/option"
	"github.com/keel/keel/internal/kernel/annotation"
	"github.com/keel/keel/internal/kernel/arrowconv"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// Reader is the [dataset.Format] of Arrow IPC. Its pieces are ranges of messages.
type Reader struct{}

// Schema implements [dataset.Describer].
func (Reader) Schema(file dataset.File, _ map[string]string) (types.Schema, error) {
	x, err := indexOf(file)
	if err != nil {
		return nil, err
	}
	return x.fields(), nil
}

// Annotations implements [dataset.Annotator].
func (Reader) Annotations(file dataset.File, row types.Type) (annotation.Tree, error) {
	x, err := indexOf(file)
	if err != nil {
		return annotation.Tree{}, err
	}
	held := annotation.Nested(list.Map(x.columns, func(c column) annotation.Tree { return c.annotations })...)
	return held.ReadAs(types.Struct(x.fields()...), row), nil
}

func accepted(options *option.Set) (fallback, truncate bool) {
	return options.Bool(evolve.FallbackOption, false), options.Bool(evolve.TruncateOption, false)
}

// CheckOptions implements [dataset.OptionChecker].
func (Reader) CheckOptions(options map[string]string) error {
	set := option.NewSet(options)
	accepted(set)
	return set.Finish(option.ReadingArrow)
}

// Split implements [dataset.Format].
func (Reader) Split(file dataset.File, request *dataset.Request) (pieces []dataset.Piece, _ error) {
	x, err := indexOf(file)
	if err != nil {
		return nil, err
	}
	fallback, _ := accepted(option.NewSet(request.Options))
	if err := x.checkSupported(plan.SchemaOf(request.Columns), fallback); err != nil {
		return nil, err
	}
	for i, b := range x.blocks {
		if b.isDictionary {
			continue
		}
		if len(pieces) == 0 || pieces[len(pieces)-1].Bytes >= request.PieceBytes {
			pieces = append(pieces, dataset.Piece{Offset: b.Offset, First: int64(i)})
		}
		last := &pieces[len(pieces)-1]
		last.End = int64(i + 1)
		last.Bytes += b.Body
	}
	if len(pieces) == 0 {
		return nil, nil
	}
	// The first batch stands for all, whose lengths would each cost a read.
	first := x.blocks[pieces[0].First]
	return pieces, contained(func() error {
		metadata, err := first.metadata(file)
		if err != nil {
			return err
		}
		rows := min(max(rootOf(metadata).child(messageHeader).number(batchLength), 1), vector.MaxRows)
		for i := range pieces {
			pieces[i].Rows = int64(float64(rows) * float64(pieces[i].Bytes+1) / float64(first.Body+1))
		}
		return nil
	})
}

func (b block) metadata(file dataset.File) ([]byte, error) {
	head, err := readRange(file, b.Offset, b.Head)
	if err != nil {
		return nil, err
	}
	prefix, _ := lengthOf(head)
	return head[prefix:], nil
}

// NewReader implements [dataset.Format].
func (Reader) NewReader(w *exec.Worker, request *dataset.Request) (dataset.PieceReader, error) {
	wanted, exact := plan.SchemaOf(request.Columns), request.Exact
	if _, truncate := accepted(option.NewSet(request.Options)); truncate {
		exact = nil
	}
	return func(file dataset.File, piece dataset.Piece, out exec.Consumer) error {
		x, err := indexOf(file)
		if err != nil {
			return err
		}
		earlier := list.Filter(x.blocks[:piece.First], func(b block) bool { return b.isDictionary })
		blocks := slices.Concat(earlier, x.blocks[piece.First:piece.End])
		c, err := newConverter(wanted, exact, x.fields())
		if err != nil {
			return err
		}
		source := &messages{
			file: file, schema: x.schema, blocks: blocks, scope: w.Memory.Child("reading Arrow"), room: math.MaxInt64,
		}
		defer source.scope.Close()
		records, err := ipc.NewReaderFromMessageReader(source, ipc.WithAllocator(source))
		if err != nil {
			return err
		}
		if x.canSlice(records.Schema(), c.held) {
			source.room = batchRoom(w.Job)
		}
		push := func(columns []arrow.Array, rows int64) error {
			return c.push(columns, rows, w.Job.Settings.BatchRows, out)
		}
		for err == nil && records.Next() {
			record := records.Record()
			if source.large != nil {
				err = source.large.read(w, source.scope, record, c.held, push)
			} else {
				err = push(list.Map(c.held, func(h heldColumn) arrow.Array { return record.Column(h.position) }), record.NumRows())
			}
		}
		return cmp.Or(err, records.Err())
	}, nil
}

// batchRoom returns the size up to which a record batch is read whole. Tests lower it.
var batchRoom = func(job *exec.Job) int64 {
	const budgetShare = 8
	return job.Budget() / int64(budgetShare*job.Threads())
}

// messages is an [ipc.MessageReader] that checks each message, and counts it against the budget.
type messages struct {
	file   dataset.File
	schema []byte
	blocks []block
	scope  *memory.Scope
	// lent is what was reserved for the last record batch.
	lent int64
	// dictionaries is the decoded bytes of all dictionaries so far, and largest those of the largest record batch.
	dictionaries, largest int64
	// large is set if the last record batch takes more than room. The library was then given it without its rows.
	room  int64
	large *largeBatch
}

func (*messages) Retain()  {}
func (*messages) Release() {}

// Allocate makes messages the allocator of Arrow's library. That reads on past the end of a batch's list of buffers,
// and would take as much memory as the bytes that it finds there claim. It turns the panic into an error.
func (m *messages) Allocate(size int) []byte {
	const bitmapsAndPadding = 4 << 20
	if int64(size) > m.dictionaries+m.largest+bitmapsAndPadding {
		panic(errDamaged)
	}
	return arrowmemory.NewGoAllocator().Allocate(size)
}

func (m *messages) Reallocate(size int, old []byte) []byte {
	grown := m.Allocate(size)
	copy(grown, old)
	return grown
}

func (*messages) Free([]byte) {}

func (m *messages) Message() (*ipc.Message, error) {
	metadata, body := m.schema, []byte(nil)
	m.schema = nil
	if metadata == nil {
		if len(m.blocks) == 0 {
			return nil, io.EOF
		}
		var err error
		if metadata, body, err = m.read(m.blocks[0]); errors.Is(err, io.EOF) {
			return nil, io.ErrUnexpectedEOF
		} else if err != nil {
			return nil, err
		}
		m.blocks = m.blocks[1:]
	}
	return ipc.NewMessage(arrowmemory.NewBufferBytes(metadata), arrowmemory.NewBufferBytes(body)), nil
}

func (m *messages) read(b block) (metadata, body []byte, err error) {
	m.scope.Unreserve(m.lent)
	m.lent, m.large = 0, nil
	if metadata, err = b.metadata(m.file); err != nil {
		return nil, nil, err
	}
	if !b.isDictionary && b.Body > m.room {
		metadata, err = m.leaveOutRows(b, metadata)
		return metadata, nil, err
	}
	if b.Body > 0 {
		if err := m.scope.Reserve(b.Body); err != nil {
			return nil, nil, err
		}
	}
	m.lent = b.Body
	body = make([]byte, b.Body)
	if err := readFull(m.file, b.Offset+b.Head, body); err != nil {
		return nil, nil, err
	}
	var decoded, values int64
	err = contained(func() (err error) {
		message := rootOf(metadata)
		batch, kind := message.child(messageHeader), ipc.MessageRecordBatch
		if b.isDictionary {
			batch, kind = batch.child(dictionaryData), ipc.MessageDictionaryBatch
		}
		if message.GetByteSlot(slot(messageKind), 0) != byte(kind) {
			return errDamaged
		}
		decoded, values, err = checkBatch(batch, body)
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	if !b.isDictionary && max(decoded, values*valueBytes) > m.room {
		metadata, err = m.leaveOutRows(b, metadata)
		return metadata, nil, err
	}
	if b.isDictionary {
		m.dictionaries += decoded
	} else {
		m.lent += decoded
		m.largest = max(m.largest, decoded)
	}
	return metadata, body, m.scope.Reserve(decoded)
}

// leaveOutRows returns a record batch as one of no rows, in which the library puts the right dictionaries.
func (m *messages) leaveOutRows(b block, metadata []byte) ([]byte, error) {
	empty := slices.Clone(metadata)
	return empty, contained(func() error {
		message := rootOf(empty)
		if message.GetByteSlot(slot(messageKind), 0) != byte(ipc.MessageRecordBatch) {
			return errDamaged
		}
		batch := message.child(messageHeader)
		_, nodes := batch.vector(batchNodes, pairBytes)
		_, buffers := batch.vector(batchBuffers, pairBytes)
		clear(nodes)
		clear(buffers)
		batch.MutateInt64Slot(slot(batchLength), 0)
		m.large = &largeBatch{
			body: io.NewSectionReader(m.file, b.Offset+b.Head, b.Body), header: rootOf(metadata).child(messageHeader),
		}
		_, _, err := checkBatch(batch, nil)
		return err
	})
}

// converter makes batches of the wanted columns of records.
type converter struct {
	adapter *evolve.Adapter
	// held are the wanted columns that the file has.
	held   []heldColumn
	cutter vector.Cutter
}

type heldColumn struct {
	types.Field
	arrowconv.Importer
	position int
}

// newConverter takes the positions, among the wanted columns, of those whose times must be exact.
func newConverter(wanted types.Schema, exact []int, fields types.Schema) (c *converter, err error) {
	c = &converter{}
	if c.adapter, err = evolve.NewAdapter(wanted, fields); err != nil {
		return nil, err
	}
	for i, at := range c.adapter.Positions {
		if at >= 0 {
			c.held = append(c.held, heldColumn{fields[at], arrowconv.Importer{Exact: slices.Contains(exact, i)}, at})
		}
	}
	return c, nil
}

// push takes an array for each of the held columns.
func (c *converter) push(columns []arrow.Array, rows int64, batchRows int, out exec.Consumer) error {
	for from := int64(0); from < rows; from += int64(batchRows) {
		to := min(from+int64(batchRows), rows)
		batch := &vector.Batch{Len: int(to - from)}
		err := contained(func() error {
			for i, held := range c.held {
				column, err := held.View(held.Type, array.NewSlice(columns[i], from, to))
				if err != nil {
					return fmt.Errorf("column `%s`: %w", held.Name, err)
				}
				batch.Columns = append(batch.Columns, column)
			}
			return nil
		})
		if err != nil {
			return err
		}
		err = c.cutter.Cut(batch, batch.Columns, func(batch *vector.Batch) error {
			batch, err := c.adapter.Adapt(batch)
			if err != nil {
				return err
			}
			return out.Push(batch)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
