package delta

import (
	"cmp"
	"math"
	"path"
	"slices"

	"github.com/google/uuid"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/io/evolve"
	"github.com/keel/keel/internal/io/folderops"
	"github.com/keel/keel/internal/io/hive"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/io/parquetio"
	"github.com/keel/keel/internal/table/delta/deltalog"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/io/storage"
	"github.com/keel/keel/types"
)

// Tests lower these.
var (
	// groupRows is the size of a row group, which is the least that a change decodes.
	groupRows int64 = 128 << 10
	// fileBytes is the size at which a file is ended.
	fileBytes int64 = 128 << 20
)

// destination is what a task knows of the table that it writes files for.
type destination struct {
	Root        string
	Protocol    deltalog.Protocol
	Metadata    deltalog.Metadata
	Compression string
	// OfChanges makes files of the change data feed, whose rows have the type of their change after the table's columns.
	OfChanges bool
}

// written is what a task reports: a file, or how many rows it found in the files that it replaces.
type written struct {
	File *deltalog.File
	// Name is the file's path as the store spells it, from the table's folder.
	Name                string
	Rows, Copied, Found int64
}

// fileWriter makes one data file after another, for one worker.
type fileWriter struct {
	definition *deltalog.Definition
	dir        folderops.Folder
	next       exec.Consumer
	scope      *memory.Scope
	// stored has the positions of the columns that files hold. Those are the only ones that add takes.
	stored  []int
	columns types.Schema
	mapping evolve.Mapping
	format  *parquetio.Writer
	encoder output.Encoder
	// mostBytes bounds the memory of a row group that is being encoded.
	mostBytes int64
	ofChanges bool
	view      *vector.Batch

	// partition has the values of the partition columns, for the file that is open and those to come.
	partition deltalog.PartitionValues
	out       storage.Writer
	file      written
	indexes   []any
	// indexBytes is the memory that they take.
	indexBytes int64
	// held is how many rows the encoder has.
	held int64
	// closing waits for the files that are being synced while the work goes on.
	closing []func() error
}

// open returns a writer that reports each file to next.
func (d destination) open(w *exec.Worker, next exec.Consumer) (_ *fileWriter, err error) {
	store, root, err := dataset.LibraryOf(w.Job).Stores.Find(d.Root)
	if err != nil {
		return nil, err
	}
	f := &fileWriter{
		dir: folderops.At(w.Job, store, root), next: next, scope: w.Memory.Child("encoding files"), ofChanges: d.OfChanges,
		mostBytes: min(w.Job.Budget()/int64(16*w.Job.Threads()), 64<<20),
	}
	if f.definition, err = deltalog.NewDefinition(d.Protocol, d.Metadata); err != nil {
		return nil, err
	}
	schema := f.definition.Schema
	f.stored = storedColumns(schema)
	f.columns, f.mapping = list.Pick(schema.Logical(), f.stored), mappingOf(schema).Pick(f.stored)
	physical := types.Schema(list.Pick(schema.Physical(), f.stored))
	if d.OfChanges {
		kind := types.Field{Name: deltalog.ChangeTypeColumn, Type: types.String}
		f.stored, f.columns, physical = append(f.stored, len(schema.Columns)), append(f.columns, kind), append(physical, kind)
	}
	if f.format, err = parquetio.NewWriter(physical, nil, d.Compression); err == nil {
		f.format, err = f.format.WithFieldIDs(f.mapping)
	}
	if err != nil {
		return nil, err
	}
	f.encoder, f.view = f.format.NewEncoder(f.scope), vector.NewBatch(physical.Types())
	w.AtExit(func() error {
		if f.out != nil {
			f.out.Abort()
		}
		return folderops.WaitForAll(f.closing)
	})
	return f, nil
}

// storedColumns leaves out the partition columns, and those that can only be null.
func storedColumns(s *deltalog.Schema) (positions []int) {
	for at, column := range s.Columns {
		if !slices.Contains(s.Partitions, at) && column.Type.Kind != types.KindVoid {
			positions = append(positions, at)
		}
	}
	return positions
}

// storedOf returns the columns of a batch that add takes.
func (f *fileWriter) storedOf(batch *vector.Batch) *vector.Batch {
	return &vector.Batch{Len: batch.Len, Columns: list.Pick(batch.Columns, f.stored)}
}

// rowsLeft is how many more rows the file may take.
func (f *fileWriter) rowsLeft() int64 {
	return cmp.Or(f.dir.Job.Settings.MaxRecordsPerFile, math.MaxInt64) - f.file.Rows - f.held
}

func (f *fileWriter) add(batch *vector.Batch) error {
	for from := 0; from < batch.Len; from += f.view.Len {
		f.view.Slice(batch, from, from+int(min(int64(batch.Len-from), groupRows-f.held, f.rowsLeft())))
		err := f.encoder.Append(f.view)
		f.held += int64(f.view.Len)
		if err == nil && (f.held == groupRows || f.rowsLeft() == 0 || int64(f.encoder.Size()) >= f.mostBytes) {
			err = f.endRowGroup()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *fileWriter) endRowGroup() error {
	if f.held == 0 {
		return nil
	}
	block, err := f.encoder.Finish(f.scope)
	if err != nil {
		return err
	}
	f.held = 0
	return f.addRowGroup(block)
}

// addRowGroup frees the block. The encoder must hold no rows.
func (f *fileWriter) addRowGroup(block output.Block) error {
	defer memory.Free(f.scope, block.Data)
	if f.out == nil {
		if err := f.start(); err != nil {
			return err
		}
	}
	f.indexes, f.indexBytes = append(f.indexes, block.Index), f.indexBytes+block.IndexBytes
	f.file.Rows += block.Rows
	if err := f.put(block.Data); err != nil {
		return err
	} else if f.file.File.Size >= fileBytes || f.rowsLeft() == 0 || f.indexBytes > output.MostIndexBytes(f.dir.Job) {
		return f.endFile()
	}
	if pauser, ok := f.out.(storage.Pauser); ok {
		return pauser.Pause() // the disk starts on the row group, so that the file's end need not wait for all
	}
	return nil
}

// start gives the file a random name, since a task may be run twice at once.
func (f *fileWriter) start() error {
	var folders []string
	kind := "part"
	if f.ofChanges {
		folders, kind = []string{deltalog.ChangeFolder}, "cdc"
	}
	for _, column := range list.Pick(f.definition.Schema.Columns, f.definition.Schema.Partitions) {
		value := cmp.Or(hive.Escape(f.partition[column.Physical]), hive.Null)
		folders = append(folders, hive.Escape(column.Physical)+"="+value)
	}
	f.file.Name = path.Join(append(folders, kind+"-"+uuid.NewString()+f.format.Extension())...)
	f.file.File = &deltalog.File{Path: deltalog.EncodePath(f.file.Name), PartitionValues: f.partition}
	out, err := f.dir.Store.Create(f.dir.Ctx, f.dir.Path(f.file.Name))
	if err != nil {
		return err
	}
	f.out = out
	return f.put(f.format.Header())
}

func (f *fileWriter) put(data []byte) error {
	f.file.File.Size += int64(len(data))
	_, err := f.out.Write(data)
	return err
}

// endFile writes all that is held. The next rows start another file.
func (f *fileWriter) endFile() error {
	if err := f.endRowGroup(); err != nil || f.out == nil {
		return err
	}
	footer := f.format.Footer(f.indexes)
	if err := f.put(footer); err != nil {
		return err
	}
	leaves, err := parquetio.BoundsIn(footer, f.file.File.Size)
	if err != nil {
		return err
	}
	file := f.file
	file.File.Stats = f.definition.EncodeStats(file.Rows,
		list.Map(leaves, func(l parquetio.LeafBounds) deltalog.LeafStats {
			return deltalog.LeafStats{Path: l.Path, Min: l.Min, Max: l.Max, Nulls: l.Nulls, NoNaN: true}
		}))
	f.closing = append(f.closing, f.dir.Job.StartIO(f.out.Close))
	f.out, f.file, f.indexes, f.indexBytes = nil, written{}, nil, 0
	return plans.Report(f.next, file)
}
