package organized

import (
	"fmt"
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/io/evolve"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/io/parquetio"
	"github.com/keel/keel/internal/table/merge"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/types"
)

// recast stages the table's files with other columns, as a draft's first step, and returns the version so far.
func (t *Table) recast(d *draft, r reshaping) (*version, error) {
	if !r.Rewrites() {
		v := *d.base
		v.shape = r.to
		return &v, nil
	}
	files, err := d.base.filesOf(d.base.allShards())
	if err != nil {
		return nil, err
	}
	own := entriesOf(list.Filter(files, func(f numbered) bool { return !f.Foreign }))
	task := recasting{place{t.dir.Root, r.to.definition}, r.from.definition, r.Sources, d.record.Writer, own}
	copied, err := plans.OutcomesOfFiles[dataFile](t.Runner, len(own), task)
	if err != nil {
		return nil, err
	}
	sorted, err := t.recastForeign(d, r, list.Filter(files, func(f numbered) bool { return f.Foreign }))
	if err != nil {
		return nil, err
	}
	written := slices.Concat(copied, sorted)
	if rows := sumOf(written).Rows; rows != d.base.Rows {
		return nil, t.checkSum(plans.Tally{Rows: rows}, plans.Tally{Rows: d.base.Rows}, "the files with other columns")
	}
	if err := d.swapAll(r.to, written); err != nil {
		return nil, err
	}
	d.root.Touched, d.root.TouchedSome = nil, false
	return d.soFar(r.to), nil
}

// recastForeign writes each file whole, since it has to be sorted.
func (t *Table) recastForeign(d *draft, r reshaping, files []numbered) ([]dataFile, error) {
	if len(files) == 0 {
		return nil, nil
	}
	summed := list.Filter(files, func(f numbered) bool { return !f.Unsummed })
	sums, err := t.Aggregate(r.from.hashed(d.base.rowsOf(summed)), plans.Counting...)
	if err == nil {
		err = t.checkSum(plans.TallyOf(sums), sumOf(entriesOf(summed)), "the adopted files")
	}
	if err != nil {
		return nil, err
	}
	// A scan can give a struct more fields, and a cast cannot.
	nested := list.Filter(r.Widened, func(f types.Field) bool { return f.Type.IsNested() })
	widening, err := r.From.Reshaped(merge.ColumnChanges{Widened: nested})
	if err != nil {
		return nil, err
	}
	wider, err := r.from.reshaping(widening)
	if err != nil {
		return nil, err
	}
	var columns []expr.Expr
	for at, field := range r.to.schema {
		value := expr.Lit(nil)
		if from := r.Sources[at]; from >= 0 {
			value = plans.Column(from)
		}
		columns = append(columns, value.Cast(field.Type).As(plans.ColumnName(at)))
	}
	rows := (&version{shape: wider.to, dataMap: d.base.dataMap}).rowsOf(files)
	written, err := d.writeNew(t, r.to, plans.Select(rows, append(columns, plans.FileNumber.As("run"))...))
	return loosened(written), err
}

// recasting is the task that writes the file of each number that it is given anew, with other columns. Those that are
// stored as before are copied byte for byte. All are read, since the checksum of a row depends on them.
type recasting struct {
	Place   place
	From    definition
	Sources []int
	Writer  string
	Files   fileList
}

func (recasting) String() string     { return "Change the columns of the table's files" }
func (recasting) Gives() types.Field { return plans.OutcomeField }

func (n recasting) Start(w *exec.Worker, next exec.Consumer) (exec.Consumer, error) {
	f, to, err := n.Place.resolve(w)
	if err != nil {
		return nil, err
	}
	from, err := n.From.shape()
	if err != nil {
		return nil, err
	}
	r := reshaping{merge.Reshaping{Sources: n.Sources}, from, to}
	return plans.ForEachNumber(func(number int) error {
		old := &n.Files[number]
		c := &recaster{reshaping: r, folder: f, worker: w, scope: w.Memory.Child("changing a table's columns")}
		defer c.scope.Close()
		file, err := c.write(n.Writer, number, old)
		if err != nil {
			return fmt.Errorf("rewriting %s: %w", f.dir.Path(old.Path), err)
		}
		file.Loose = old.Loose
		return plans.Report(next, file)
	}), nil
}

// recaster writes one file.
type recaster struct {
	reshaping
	folder
	worker *exec.Worker
	scope  *memory.Scope
	old    *fileReader
	writer *fileWriter
	// copied has the old name of each stored column that is copied, and "" for the others, which encoded lists.
	copied  []string
	encoded []int
}

func (c *recaster) write(writer string, number int, old *dataFile) (_ dataFile, err error) {
	if c.old, err = c.openOwnFile(c.from, old); err != nil {
		return dataFile{}, err
	}
	defer c.old.Close()
	c.copied = make([]string, c.to.stored)
	for at := range c.copied {
		if c.Sources[at] >= 0 {
			c.copied[at] = c.from.schema[c.Sources[at]].Name
		}
	}
	if c.copied, err = c.old.Copyable(c.to.writer, c.copied); err != nil {
		return dataFile{}, err
	}
	c.encoded = list.Filter(plans.Leading(c.to.schema, c.to.stored).At, func(at int) bool { return c.copied[at] == "" })
	group := c.converted(old.group(), c.from.group, c.to.group)
	if err := c.to.checkFolders(group); err != nil {
		return dataFile{}, err
	}
	c.writer = c.newFileWriter(c.to, c.scope)
	defer c.writer.abort()
	if err := c.writer.start(c.folder, writer, number, group); err != nil {
		return dataFile{}, err
	}
	for number, note := range c.old.note.RowGroups {
		if err := c.addRowGroup(number, note); err != nil {
			return dataFile{}, err
		}
	}
	file, out, err := c.writer.finish()
	if err != nil {
		return dataFile{}, err
	}
	return file, out.Close()
}

// converted gives values the types that their columns have now.
func (r reshaping) converted(values plans.Tuple, from, to plans.ColumnSet) plans.Tuple {
	values = slices.Clone(values)
	for i := range values {
		values[i], _ = evolve.Value(values[i], from.Fields[i].Type, to.Fields[i].Type) // the type is only ever wider
	}
	return values
}

func (c *recaster) addRowGroup(number int, note groupNote) error {
	scope := c.scope.Child("a row group")
	defer scope.Close()
	var encoder output.Encoder
	if len(c.encoded) > 0 {
		writer, err := parquetio.NewWriter(list.Pick(c.to.schema, c.encoded), c.to.Annotations, c.to.Layout.Compression)
		if err != nil {
			return err
		}
		encoder = writer.NewEncoder(scope)
	}
	sum, err := c.read(scope, number, note.Tally, func(batch *vector.Batch) error {
		if encoder == nil {
			return nil
		}
		return encoder.Append(&vector.Batch{Len: batch.Len, Columns: list.Pick(batch.Columns, c.encoded)})
	})
	var encoded output.Block
	if err == nil && encoder != nil {
		encoded, err = encoder.Finish(scope)
	}
	if err != nil {
		return err
	}
	block, err := c.old.CopyColumns(c.to.writer, c.scope, number, c.copied, encoded)
	if err != nil {
		return err
	}
	return c.writer.addRowGroup(block, groupNote{
		extent: extent{
			Tally:    sum,
			First:    c.converted(note.First, c.from.position, c.to.position),
			Last:     c.converted(note.Last, c.from.position, c.to.position),
			KeyFirst: c.converted(note.KeyFirst, c.from.key, c.to.key), KeyLast: c.converted(note.KeyLast, c.from.key, c.to.key),
		},
		Start: c.converted(note.Start, c.from.sorting, c.to.sorting),
	})
}

// read checks a row group's checksum, passes on its rows with the new columns, and returns their tally.
func (c *recaster) read(
	scope *memory.Scope, number int, want plans.Tally, use func(*vector.Batch) error,
) (sum plans.Tally, _ error) {
	held := c.from.schema[:c.from.stored]
	wanted := slices.Clone(c.to.schema[:c.to.stored])
	for at := range wanted {
		wanted[at].Name = "" // no column has that name, so an added one is null
		if c.Sources[at] >= 0 {
			wanted[at].Name = held[c.Sources[at]].Name
		}
	}
	adapter, err := evolve.NewAdapter(wanted, held)
	if err != nil {
		return sum, err
	}
	positions := list.Filter(adapter.Positions, func(at int) bool { return at >= 0 })
	got, err := c.old.sum(c.worker, scope, c.from, number, func(batch *vector.Batch) error {
		batch, err := adapter.Adapt(&vector.Batch{Len: batch.Len, Columns: list.Pick(batch.Columns, positions)})
		if err != nil {
			return err
		}
		sum.Add(c.writer.hasher.Tally(batch))
		return use(batch)
	})
	if err == nil && got != want {
		err = errRowGroupSum(number, got, want)
	}
	return sum, err
}
