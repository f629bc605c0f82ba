package organized

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/io/parquetio"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/io/storage"
)

// noteKey is the key, in a data file's footer, of its [fileNote].
const noteKey = "keel.table"

// noteFormat is the version of a [fileNote].
const noteFormat = 1

// fileNote makes a file describe itself, so that a change can copy its row groups unread, and the map can be rebuilt.
type fileNote struct {
	Format int `json:"format"`
	definition
	RowGroups []groupNote `json:"row_groups"`
}

type groupNote struct {
	extent
	// Start is the first row's values of the columns that sort the file.
	Start plans.Tuple `json:"start"`
}

// fileWriter stages one data file, whose rows it is given in order.
type fileWriter struct {
	*shape
	scope   *memory.Scope
	encoder output.Encoder
	hasher  *plans.RowHasher
	// mostBytes bounds the memory of a row group that is being encoded.
	mostBytes int

	out     storage.Writer
	file    dataFile
	group   plans.Tuple
	footer  output.Footer
	footers *output.Footers
	notes   []groupNote
	// open describes the rows that the encoder holds.
	open groupNote
}

func (f folder) newFileWriter(s *shape, scope *memory.Scope) *fileWriter {
	return &fileWriter{
		shape:     s,
		scope:     scope,
		footers:   output.NewFooters(f.job, 1),
		encoder:   s.writer.NewEncoder(scope),
		hasher:    plans.NewRowHasher(s.schema[:s.stored]),
		mostBytes: int(min(f.job.Budget()/int64(16*f.job.Threads()), 64<<20)),
	}
}

// start begins a file of a group. Its ID has a random part, since a task may be run twice at once.
func (w *fileWriter) start(f folder, writer string, number int, group plans.Tuple) (err error) {
	id := fmt.Sprintf("%s-%06d%s", writer, number, strings.ToLower(rand.Text()[:6]))
	w.file = dataFile{ID: id, Path: w.filePath(id, group)}
	w.group = group
	w.footer, w.notes = output.Footer{}, nil
	if w.out, err = f.dir.Store.Create(f.dir.Ctx, f.dir.Path(stagedName(id))); err != nil {
		w.out = nil
		return err
	}
	return w.put(w.writer.Header())
}

func (w *fileWriter) put(data []byte) error {
	w.file.Bytes += int64(len(data))
	_, err := w.out.Write(data)
	return err
}

// add takes rows that start with the stored columns.
func (w *fileWriter) add(batch *vector.Batch) error {
	if w.open.Rows == 0 {
		w.open.Start = plans.TupleAt(w.sorting.Of(batch), 0)
	}
	rows := extent{Tally: w.hasher.Tally(batch)}
	least, greatest := w.extremes(w.order, batch)
	rows.First, rows.Last = slices.Concat(w.group, least), slices.Concat(w.group, greatest)
	least, greatest = w.extremes(w.varyingKey, batch)
	fixed := w.fixedKey(w.group)
	rows.KeyFirst, rows.KeyLast = slices.Concat(fixed, least), slices.Concat(fixed, greatest)
	w.extend(&w.open.extent, rows)
	if err := w.encoder.Append(batch); err != nil || w.encoder.Size() < w.mostBytes {
		return err
	}
	return w.endRowGroup()
}

// extremes returns the least and the greatest values of some columns, in rows that are in the file's order.
func (s *shape) extremes(set plans.ColumnSet, batch *vector.Batch) (least, greatest plans.Tuple) {
	if len(set.At) > s.ascending() || !slices.Equal(set.At, s.sorting.At[:len(set.At)]) {
		return set.Extremes(batch)
	}
	columns := set.Of(batch)
	return plans.TupleAt(columns, 0), plans.TupleAt(columns, batch.Len-1)
}

func (w *fileWriter) endRowGroup() error {
	if w.open.Rows == 0 {
		return nil
	}
	block, err := w.encoder.Finish(w.scope)
	if err != nil {
		return err
	}
	note := w.open
	w.open = groupNote{}
	return w.addRowGroup(block, note)
}

// addRowGroup frees the block. No rows may be open.
func (w *fileWriter) addRowGroup(block output.Block, note groupNote) error {
	defer memory.Free(w.scope, block.Data)
	if err := w.footer.Add(w.footers, w.writer, block); err != nil {
		return err
	}
	w.notes = append(w.notes, note)
	w.extend(&w.file.extent, note.extent)
	return w.put(block.Data)
}

// finish returns the file, which is durable once its writer is closed.
func (w *fileWriter) finish() (dataFile, storage.Writer, error) {
	if err := w.endRowGroup(); err != nil {
		return dataFile{}, nil, err
	}
	note, err := json.Marshal(fileNote{noteFormat, w.definition, w.notes})
	if err == nil {
		err = w.footer.Write(w.footers, w.writer.WithMetadata(noteKey, string(note)), w.put)
		w.footers.Close()
	}
	if err != nil {
		return dataFile{}, nil, err
	}
	out := w.out
	w.out = nil
	return w.file, out, nil
}

// abort drops the file under way, if there is one.
func (w *fileWriter) abort() {
	if w.out != nil {
		w.out.Abort()
		w.out = nil
	}
}

func (d *draft) writePlaceholder(s *shape) (*dataFile, error) {
	w := d.newFileWriter(s, nil)
	defer w.abort()
	if err := w.start(d.folder, d.record.Writer, 0, make(plans.Tuple, len(s.group.At))); err != nil {
		return nil, err
	}
	file, out, err := w.finish()
	if err != nil {
		return nil, err
	}
	return &file, out.Close()
}

// fileReader is an open data file. A foreign one has no note.
type fileReader struct {
	io.Closer
	*parquetio.RowGroups
	note      fileNote
	readAhead int
}

func (f folder) openFile(file *dataFile) (_ *fileReader, err error) {
	reader, err := f.dir.Open(file.names()...)
	if err != nil {
		return nil, err
	}
	r := &fileReader{Closer: reader, readAhead: 64 << 10}
	if _, isLocal := f.dir.Store.(storage.Local); !isLocal {
		r.readAhead = 1 << 20
	}
	if r.RowGroups, err = parquetio.OpenRowGroups(reader, file.Bytes); err == nil && !file.Foreign {
		err = r.readNote()
	}
	if err != nil {
		return nil, errors.Join(err, reader.Close())
	}
	return r, nil
}

// openOwnFile opens a file that is to be copied by its note.
func (f folder) openOwnFile(s *shape, file *dataFile) (*fileReader, error) {
	r, err := f.openFile(file)
	if err == nil && r.note.extent(s).Tally != file.Tally {
		return nil, errors.Join(errors.New("it is not the file that the map describes; keel verify tells more"), r.Close())
	}
	return r, err
}

// sum reads a row group, and returns its tally. It passes the rows on, unless use is nil.
func (r *fileReader) sum(
	w *exec.Worker, scope *memory.Scope, s *shape, number int, use func(*vector.Batch) error,
) (sum plans.Tally, _ error) {
	next, err := r.Open(w, scope, number, s.schema[:s.stored], r.readAhead)
	if err != nil {
		return sum, err
	}
	hasher := plans.NewRowHasher(s.schema[:s.stored])
	for {
		batch, err := next()
		if batch == nil {
			return sum, err
		}
		sum.Add(hasher.Tally(batch))
		if use != nil {
			if err := use(batch); err != nil {
				return sum, err
			}
		}
	}
}

func errRowGroupSum(number int, got, want plans.Tally) error {
	return fmt.Errorf("row group %d has the checksum %s, and the map says %s", number, got.Checksum, want.Checksum)
}

func (r *fileReader) readNote() error {
	switch err := json.Unmarshal([]byte(r.Metadata(noteKey)), &r.note); {
	case r.note.Format > noteFormat:
		return fmt.Errorf("it has format %d, and this Keel reads up to %d", r.note.Format, noteFormat)
	case err != nil:
		return errors.New("its footer does not describe a file of an organized table")
	case !slices.EqualFunc(r.Rows(), r.note.RowGroups, func(rows int64, note groupNote) bool { return rows == note.Rows }):
		return errors.New("its row groups are not those that its footer describes")
	}
	return nil
}

// extent returns what the footer says of all rows.
func (n fileNote) extent(s *shape) (whole extent) {
	for _, note := range n.RowGroups {
		s.extend(&whole, note.extent)
	}
	return whole
}
