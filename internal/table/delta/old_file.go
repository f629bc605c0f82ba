package delta

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/io/mounts"
	"github.com/keel/keel/internal/io/parquetio"
	"github.com/keel/keel/internal/table/delta/deltalog"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/io/storage"
)

// oldFile is what a task knows of a file that it replaces.
type oldFile struct {
	Name      string
	Size      int64
	Partition deltalog.PartitionValues
	Deleted   *deltalog.StoredVector
}

// oldFileOf keeps the spelling of the file's partition: a timestamp with no zone means another time to each session.
func (d *draft) oldFileOf(file *deltalog.File) (old oldFile, err error) {
	schema := d.definition.Schema
	old.Partition = schema.PartitionAsSpelled(file)
	if file.DeletionVector != nil {
		vector, err := d.base.Log.LocateVector(file.DeletionVector)
		if err != nil {
			return old, err
		}
		old.Deleted = &vector
	}
	old.Size = file.Size
	old.Name, err = d.base.Log.Locate(file.Path)
	return old, err
}

// carrier takes rows of old files over into new ones. It copies a row group that stays whole, undecoded, and does not
// read one of which nothing stays.
type carrier struct {
	*fileWriter
	worker *exec.Worker
	runs   *plans.Gatherer
	// reading is the memory of the row group that is being decoded.
	reading *memory.Scope

	name   string
	reader storage.Reader
	groups *parquetio.RowGroups
	// starts has the number of each row group's first row, and then the number of rows.
	starts  []int64
	deleted roaring64.IntPeekable64
	// row is the first that has been neither carried nor dropped.
	row int64

	// decoding is the row group that decode gives the batches of. batch is the last, and ends before the row batchEnd.
	decoding int
	decode   func() (*vector.Batch, error)
	batch    *vector.Batch
	batchEnd int64
}

func (d destination) openCarrier(w *exec.Worker, next exec.Consumer) (*carrier, error) {
	f, err := d.open(w, next)
	if err != nil {
		return nil, err
	}
	c := &carrier{fileWriter: f, worker: w, reading: w.Memory.Child("reading a table's file")}
	c.runs = plans.NewGatherer(f.scope, f.columns.Types(), f.add)
	w.AtExit(func() error {
		c.closeOld()
		return nil
	})
	return c, nil
}

// openOld starts on a file, and reports how many rows it has.
func (c *carrier) openOld(old oldFile) error {
	c.name, c.partition, c.row, c.decoding = old.Name, old.Partition, 0, -1
	if c.partition == nil {
		c.partition = deltalog.PartitionValues{}
	}
	reader, err := c.dir.Store.Open(c.dir.Ctx, old.Name)
	if err != nil {
		return err
	}
	c.reader = reader
	groups, err := parquetio.OpenRowGroups(reader, old.Size)
	if err != nil {
		return err
	}
	c.groups, c.starts = groups.WithMapping(c.mapping), []int64{0}
	for i, rows := range groups.Rows() {
		c.starts = append(c.starts, c.starts[i]+rows)
	}
	deleted := roaring64.New()
	if old.Deleted != nil {
		if deleted, err = old.Deleted.Read(c.dir.Ctx, c.dir.Store); err != nil {
			return err
		}
	}
	c.deleted = deleted.Iterator()
	return plans.Report(c.next, written{Found: c.rows() - int64(deleted.GetCardinality())})
}

func (c *carrier) rows() int64 { return c.starts[len(c.starts)-1] }

func (c *carrier) closeOld() {
	if c.reader != nil {
		_ = c.reader.Close() // it was only read
		c.reader, c.batch = nil, nil
		c.reading.Reset()
	}
}

// explain names the old file in an error that may be its fault.
func (c *carrier) explain(err error) error {
	if _, isKnown := errors.AsType[*fault.Error](err); err == nil || isKnown || c.worker.Err() != nil {
		return err
	}
	return fmt.Errorf("rewriting %s: %w", c.name, err)
}

// carryUpTo takes over the rows before one, except those of the deletion vector.
func (c *carrier) carryUpTo(end int64) error {
	for c.row < end {
		if stop := min(end, c.nextDeleted(c.row)); stop == c.row {
			c.row++
		} else if err := c.carrySome(stop); err != nil {
			return err
		}
	}
	return nil
}

// carrySome takes over at least one of the rows before end, none of which is deleted.
func (c *carrier) carrySome(end int64) error {
	if after, _ := slices.BinarySearch(c.starts, c.row+1); c.row == c.starts[after-1] && end >= c.starts[after] {
		if err := c.copyGroup(after - 1); !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	first, err := c.reach()
	if err != nil {
		return err
	}
	from := c.row
	c.row = min(end, c.batchEnd)
	return c.runs.Pass(c.batch, int(from-first), int(c.row-first))
}

// reach decodes up to the batch that has the next row, and returns the number of its first.
func (c *carrier) reach() (first int64, err error) {
	if c.decoding < 0 || c.row >= c.starts[c.decoding+1] {
		after, _ := slices.BinarySearch(c.starts, c.row+1)
		if err := c.startDecoding(after - 1); err != nil {
			return 0, err
		}
	}
	for c.batchEnd <= c.row {
		if c.batch, err = c.decode(); c.batch == nil {
			return 0, cmp.Or(err, io.ErrUnexpectedEOF)
		}
		c.batchEnd += int64(c.batch.Len)
	}
	return c.batchEnd - int64(c.batch.Len), nil
}

// nextDeleted returns the first row of the deletion vector from one on.
func (c *carrier) nextDeleted(from int64) int64 {
	c.deleted.AdvanceIfNeeded(uint64(from))
	if !c.deleted.HasNext() {
		return math.MaxInt64
	}
	return int64(c.deleted.PeekNext())
}

func (c *carrier) startDecoding(group int) (err error) {
	readAhead := int64(1 << 20)
	if _, isLocal := mounts.LocalPath(c.dir.Store, c.name); isLocal {
		readAhead = 64 << 10
	}
	readAhead = max(min(readAhead, c.mostBytes/int64(len(c.columns))), 4<<10)
	c.reading.Reset()
	c.decoding, c.batchEnd = group, c.starts[group]
	c.decode, err = c.groups.Open(c.worker, c.reading, group, c.columns, int(readAhead))
	return err
}

// copyGroup fails with [errors.ErrUnsupported] for a row group that must be decoded, or had better be: a small one is
// joined with its neighbours, and a large one does not fit in memory at once.
func (c *carrier) copyGroup(group int) error {
	rows, bytes := c.starts[group+1]-c.starts[group], c.groups.Bytes(group)
	isSmall := 2*rows < groupRows && 8*bytes < c.mostBytes
	if isSmall || bytes > 2*c.mostBytes || c.dir.Job.Settings.MaxRecordsPerFile > 0 {
		return errors.ErrUnsupported
	}
	block, err := c.groups.Copy(c.format, c.scope, group)
	if err == nil {
		err = cmp.Or(c.worker.Err(), c.runs.Flush())
	}
	if err == nil {
		err = c.endRowGroup()
	}
	if err != nil {
		return err
	}
	c.row += rows
	c.file.Copied++
	return c.addRowGroup(block)
}

// finishOld takes over the rest of the file.
func (c *carrier) finishOld() error {
	defer c.closeOld()
	if err := c.carryUpTo(c.rows()); err != nil {
		return err
	}
	return c.runs.Flush()
}
