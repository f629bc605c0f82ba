package delta

import (
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/io/evolve"
	"github.com/keel/keel/internal/table/delta/deltalog"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/io/storage"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// snapshot is the rows of one version, which later commits do not change. A file's number is its place among
// [deltalog.Snapshot.Files].
type snapshot struct {
	version *deltalog.Snapshot
	isLast  bool
	// chosen is set if only the files with the numbers are read.
	chosen  bool
	numbers []int
	// addressed adds the number of each row's file, and its number there, which counts deleted rows too.
	addressed bool
	// named adds the URL of each row's file.
	named bool
	// perFile makes each file that is read a partition. Otherwise they are packed by size.
	perFile bool
	// passed keeps the last choice of files, since a scan asks again what its estimate did.
	passed *atomic.Pointer[choice]
}

type choice struct {
	request plan.ScanRequest
	zone    *time.Location
	numbers []int
}

// allRows returns a dataset of all files of a version.
func allRows(version *deltalog.Snapshot) *snapshot {
	return &snapshot{version: version, passed: new(atomic.Pointer[choice])}
}

// only returns the dataset of the files with the numbers.
func (s snapshot) only(numbers []int) *snapshot {
	s.isLast, s.chosen, s.numbers, s.passed = false, true, numbers, new(atomic.Pointer[choice])
	return &s
}

// withAddresses returns the dataset with two more columns, [plans.FileField] and [plans.RowField].
func (s snapshot) withAddresses() *snapshot {
	s.isLast, s.addressed = false, true
	return &s
}

// WithFileNames serves input_file_name.
func (s *snapshot) WithFileNames() exec.Dataset {
	named := *s
	named.named = true
	return &named
}

// PathOf returns the folder of the table, if that is what a dataset reads the last version of.
func PathOf(d plan.Dataset) (path string, ok bool) {
	if s, ok := d.(*snapshot); ok && s.isLast {
		return s.version.Log.Dir.Root, true
	}
	return "", false
}

func (s *snapshot) Schema() types.Schema { return append(s.version.Schema.Logical(), s.added()...) }

// added returns the columns beside the table's own.
func (s *snapshot) added() (columns types.Schema) {
	if s.named {
		columns = append(columns, dataset.FileNameField)
	}
	if s.addressed {
		columns = append(columns, types.Field{Name: plans.FileField, Type: types.Int},
			types.Field{Name: plans.RowField, Type: types.Long})
	}
	return columns
}

func (s *snapshot) String() string {
	return fmt.Sprintf("delta %s, version %d", s.version.Log.Dir.Root, s.version.Version)
}

// passing returns all files of the version, and the numbers of those that the log cannot rule out.
func (s *snapshot) passing(job *exec.Job, request plan.ScanRequest) (all []*deltalog.File, numbers []int, err error) {
	if all, err = s.version.For(job).Files(); err != nil {
		return nil, nil, err
	}
	if last := s.passed.Load(); last != nil && last.zone == job.Settings.Zone && reflect.DeepEqual(last.request, request) {
		return all, last.numbers, nil
	}
	files := all
	if s.chosen {
		files = list.Pick(all, s.numbers)
	}
	if numbers, err = mayMatch(job, s.version.Schema, request, files); err != nil {
		return nil, nil, err
	}
	if s.chosen {
		numbers = list.Pick(s.numbers, numbers)
	}
	if len(request.Filters) > 0 {
		s.passed.Store(&choice{request, job.Settings.Zone, numbers})
	}
	return all, numbers, nil
}

func (s *snapshot) Scan(job *exec.Job, request plan.ScanRequest) (exec.Scan, error) {
	all, numbers, err := s.passing(job, request)
	if err != nil {
		return exec.Scan{}, err
	}
	listing := newListing(s.version, nil, s.added())
	listing.Numbered, listing.Packed = s.addressed, !s.perFile
	listing.Files = make([]dataset.Listed, len(numbers))
	for i, number := range numbers {
		listed, err := listFile(job, s.version, all[number])
		if err != nil {
			return exec.Scan{}, err
		}
		if s.named {
			listed.Values = append(listed.Values, types.TextValue(dataset.URLOf(listed.Name)))
		}
		if s.addressed {
			listed.Values = append(listed.Values, types.IntValue(int64(number)), types.IntValue(0))
		}
		listed.Partition = i
		listing.Files[i] = listed
	}
	scan, err := dataset.LibraryOf(job).ScanListing(job, listing, request)
	rule := fmt.Sprintf("the log leaves %d of %s", len(numbers), list.Count(len(all), "file"))
	if s.perFile {
		scan.Partitions, scan.Rule = len(numbers), rule
	} else {
		scan.Rule = rule + ": " + scan.Rule
	}
	return scan, err
}

// newListing returns one of no files yet. Its columns are the table's, then more that the files store, and then some
// whose values the caller appends to those of each file.
func newListing(version *deltalog.Snapshot, stored, constant types.Schema) dataset.Listing {
	schema := version.Schema
	listing := dataset.Listing{
		Store: version.Log.Dir.Store, Format: "parquet", Schema: slices.Concat(schema.Logical(), stored, constant),
		Mapping: mappingOf(schema), Constants: slices.Clone(schema.Partitions), Packed: true,
	}
	for at := len(listing.Schema) - len(constant); at < len(listing.Schema); at++ {
		listing.Constants = append(listing.Constants, at)
	}
	return listing
}

// mappingOf returns how the data files store a table's columns.
func mappingOf(schema *deltalog.Schema) (mapping evolve.Mapping) {
	var of func(deltalog.Column) evolve.Mapping
	of = func(c deltalog.Column) evolve.Mapping {
		return evolve.Mapping{ID: c.ID, Names: []string{c.Physical}, Parts: list.Map(c.Children, of)}
	}
	if schema.Mapping != deltalog.NoMapping {
		mapping.Parts = list.Map(schema.Columns, of)
	}
	if schema.Mapping == deltalog.ByID {
		mapping.By = evolve.ByID
	}
	return mapping
}

// listFile gives a file its partition's values, and its deleted rows.
func listFile(job *exec.Job, version *deltalog.Snapshot, file *deltalog.File) (listed dataset.Listed, err error) {
	listed.Entry = storage.Entry{Size: file.Size}
	if listed.Name, err = version.Log.Locate(file.Path); err != nil {
		return listed, err
	}
	if listed.Values, err = version.Schema.ParsePartition(file, job.Settings.Zone); err != nil {
		return listed, err
	}
	if file.DeletionVector != nil {
		listed.Deleted, err = deletionsOf(version.Log, file)
	}
	return listed, err
}

// Estimate reads no data file.
func (s *snapshot) Estimate(job *exec.Job, request plan.ScanRequest) (rows, bytes int64, err error) {
	all, numbers, err := s.passing(job, request)
	if err != nil {
		return 0, 0, err
	}
	const usualValueBytes = 4
	columns := int64(max(len(s.version.Schema.Columns)-len(s.version.Schema.Partitions), 1))
	var stored int64
	for _, number := range numbers {
		count, isKnown := all[number].LiveRows()
		if !isKnown {
			count = all[number].Size / (usualValueBytes * columns)
		}
		rows, stored = rows+count, stored+all[number].Size
	}
	// What a value points to is taken to be twice a stored column's share of a row.
	for _, column := range request.Columns {
		held := vector.LayoutOf(column.Type)
		bytes += rows*int64(held.Width()) + 2*stored/columns*int64(vector.Bit(!held.IsFixed()))
	}
	return rows, bytes, nil
}
