package organized

import (
	"fmt"
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/io/skip"
	"github.com/keel/keel/internal/kernel/annotation"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/io/storage"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// Open returns a version of the table as a dataset: the last one if the number is 0.
func (t *Table) Open(number int64) (exec.Dataset, error) {
	v, err := t.versionAt(number)
	if err != nil {
		return nil, err
	}
	return &snapshot{version: v, isLast: number == 0}, nil
}

// PathOf returns the folder of the table, if that is what a dataset reads the last version of.
func PathOf(d plan.Dataset) (path string, ok bool) {
	if s, ok := d.(*snapshot); ok && s.isLast {
		return s.folder.dir.Root, true
	}
	return "", false
}

// snapshot is the rows of one version, which later commits do not change. Each file is a partition, unless aligned.
type snapshot struct {
	*version
	isLast bool
	// chosen is set if only the files are read.
	chosen bool
	files  []numbered
	// addressed adds the number of each row's file, and its number there.
	addressed bool
	// partitions gives the partition of each of the version's files, in a snapshot that was aligned with another.
	partitions []int
	count      int
}

// rowsOf returns a plan of some files' rows, with their addresses.
func (v *version) rowsOf(files []numbered) plan.Node {
	return v.merged.Addressed(plan.Scan{Dataset: &snapshot{version: v, chosen: true, files: files, addressed: true}})
}

func (s *snapshot) Schema() types.Schema {
	if !s.addressed {
		return s.schema
	}
	return slices.Concat(s.schema, types.Schema{{Name: plans.FileField, Type: types.Int},
		{Name: plans.RowField, Type: types.Long}})
}

// Annotations implements [lineage.Annotated].
func (s *snapshot) Annotations(*exec.Job) annotation.Tree {
	return s.definition.Annotations.Of(s.schema).Without(annotation.Int96)
}

func (s *snapshot) String() string {
	return fmt.Sprintf("organized %s, version %d", s.folder.dir.Root, s.Number)
}

// mapFor returns the map as a job reads it, since a cached plan may outlive the job that made it.
func (s *snapshot) mapFor(job *exec.Job) *dataMap {
	if f := s.folder; f.job != job {
		return newDataMap(folderAt(job, f.dir.Store, f.dir.Root), s.entries)
	}
	return s.dataMap
}

// passing returns the files that the map cannot rule out.
func (s *snapshot) passing(job *exec.Job, request plan.ScanRequest) (files []numbered, err error) {
	condition := skip.Compile(request.Filters, request.Columns)
	m := s.mapFor(job)
	files = s.files
	if !s.chosen {
		shards := mayPass(s.zone, request, condition, m.allShards(), func(shard int) (low, high plans.Tuple) {
			return m.entries[shard].Low, m.entries[shard].High
		})
		if files, err = m.filesOf(shards); err != nil {
			return nil, err
		}
	}
	bounds := func(f numbered) (low, high plans.Tuple) { return s.zoneOf(f.dataFile) }
	return mayPass(s.zone, request, condition, files, bounds), nil
}

// mayPass returns the items, which are files or shards, whose bounds do not rule the condition out.
func mayPass[T any](
	zone plans.ColumnSet, request plan.ScanRequest, condition skip.Condition, items []T,
	bounds func(T) (low, high plans.Tuple),
) (passed []T) {
	if len(request.Filters) == 0 || len(items) == 0 {
		return items
	}
	summary := zones{ColumnSet: zone, wanted: request.Fields}
	for _, item := range items {
		low, high := bounds(item)
		summary.lows, summary.highs = append(summary.lows, low), append(summary.highs, high)
	}
	for _, kept := range condition.Rows(skip.Span{End: int64(len(items))}, summary) {
		passed = append(passed, items[kept.First:kept.End]...)
	}
	return passed
}

// zones shows files or shards to package skip, each as one row.
type zones struct {
	plans.ColumnSet
	wanted      []int
	lows, highs []plans.Tuple
}

func (z zones) MayHold(skip.Column, []types.Value) bool { return true }

func (z zones) Zones(column skip.Column) ([]skip.Zone, types.Type) {
	c := slices.Index(z.At, z.wanted[column.Position])
	if c < 0 {
		return []skip.Zone{{Span: skip.Span{End: int64(len(z.lows))}}}, types.Void
	}
	all, t := make([]skip.Zone, len(z.lows)), z.Fields[c].Type
	for i := range all {
		low, high := z.lows[i][c], z.highs[i][c]
		row := skip.Span{First: int64(i), End: int64(i + 1)}
		all[i] = skip.Zone{Span: row, Min: low, Max: high, NoNulls: low.Valid, OnlyNulls: !high.Valid}
	}
	return all, t
}

func (s *snapshot) Scan(job *exec.Job, request plan.ScanRequest) (exec.Scan, error) {
	files, err := s.passing(job, request)
	if err != nil {
		return exec.Scan{}, err
	}
	listing := dataset.Listing{
		Store: s.folder.dir.Store, Format: "parquet", Schema: s.Schema(), Constants: s.group.At, Numbered: s.addressed,
	}
	if s.addressed {
		listing.Constants = append(slices.Clip(s.group.At), len(s.schema), len(s.schema)+1)
	}
	for i, file := range files {
		entry := storage.Entry{Name: s.folder.dir.Path(file.Path), Size: file.Bytes}
		listed := dataset.Listed{Entry: entry, Places: list.Map(file.names(), s.folder.dir.Path), Partition: i,
			Values: append(slices.Clip(file.group()), types.IntValue(int64(file.number)), types.IntValue(0))}
		if s.partitions != nil {
			listed.Partition = s.partitions[file.number]
		}
		listing.Files = append(listing.Files, listed)
	}
	scan, err := dataset.LibraryOf(job).ScanListing(job, listing, request)
	scan.Partitions = len(files)
	scan.Rule = fmt.Sprintf("the map leaves %d of %s", len(files), list.Count(s.fileCount(), "file"))
	if s.partitions != nil {
		scan.Partitions = s.count
	}
	return scan, err
}

// Estimate reads no file, and without filters no shard either.
func (s *snapshot) Estimate(job *exec.Job, request plan.ScanRequest) (rows, bytes int64, err error) {
	var whole shardEntry
	for _, entry := range s.entries {
		whole.Rows += entry.Rows
		whole.Bytes += entry.Bytes
	}
	rows = whole.Rows
	if s.chosen || len(request.Filters) > 0 {
		var files []numbered
		files, err = s.passing(job, request)
		rows = 0
		for _, file := range files {
			rows += file.Rows
		}
	}
	// What a value points to is taken to be twice a stored column's share of a row.
	pointedTo := 2 * whole.Bytes / max(whole.Rows*int64(s.stored), 1)
	for _, column := range request.Columns {
		held := vector.LayoutOf(column.Type)
		bytes += rows * (int64(held.Width()) + pointedTo*int64(vector.Bit(!held.IsFixed())))
	}
	return rows, bytes, err
}

// SortedBy implements [layout.Ranged].
func (s *snapshot) SortedBy() []int {
	if s.hasLooseFiles() {
		return nil
	} else if !s.sortedByOrder() {
		return s.group.At
	}
	return slices.Concat(s.group.At, s.sorting.At[:s.ascending()])
}

// mostAlignedFiles is how many files of both tables one partition may take, on average, for an alignment to pay.
const mostAlignedFiles = 8

// Align implements [layout.Ranged]. A partition is a chain of files, of either table, whose ranges overlap.
func (s *snapshot) Align(
	job *exec.Job, with plan.Dataset, isKey func(own, other int) bool,
) (both [2]plan.Dataset, by string, ok bool) {
	other, ok := with.(*snapshot)
	if !ok || s.chosen || other.chosen || s.addressed || other.addressed || s.hasLooseFiles() || other.hasLooseFiles() {
		return both, "", false
	}
	n := 0
	for n < min(len(s.position.At), len(other.position.At)) && isKey(s.position.At[n], other.position.At[n]) {
		n++
	}
	if n == 0 {
		return both, "", false
	}
	type member struct {
		numbered
		side int
	}
	var members []member
	sides := [2]snapshot{*s, *other}
	for side := range sides {
		m := sides[side].mapFor(job)
		files, err := m.filesOf(m.allShards())
		if err != nil {
			return both, "", false // the scan reports it
		}
		sides[side].partitions = make([]int, len(files))
		members = append(members, list.Map(files, func(f numbered) member { return member{f, side} })...)
	}
	slices.SortStableFunc(members, func(a, b member) int { return s.position.Compare(a.First[:n], b.First[:n]) })
	var reach plans.Tuple
	count := 0
	for _, m := range members {
		if reach == nil || s.position.Compare(m.First[:n], reach) > 0 {
			count++
		}
		if reach == nil || s.position.Compare(m.Last[:n], reach) > 0 {
			reach = m.Last[:n]
		}
		sides[m.side].partitions[m.number] = count - 1
	}
	sides[0].count, sides[1].count = count, count
	pays := count > 0 && (len(members) <= mostAlignedFiles*count || count >= 4*job.Threads())
	return [2]plan.Dataset{&sides[0], &sides[1]}, "ranges of " + list.Join(s.position.Fields[:n].Names()), pays
}

// Map returns the data map of the last version as rows, one for each file.
func (t *Table) Map() (plan.Node, error) {
	v, err := t.versionAt(0)
	if err != nil {
		return nil, err
	}
	files, err := v.filesOf(v.allShards())
	order, key := v.schema[v.orderAt()].Type, types.Struct(v.key.Fields...)
	schema := types.Schema{
		{Name: "path", Type: types.String}, {Name: "partition", Type: types.Struct(v.group.Fields...)},
		{Name: "first", Type: order}, {Name: "last", Type: order},
		{Name: "first_key", Type: key}, {Name: "last_key", Type: key},
		{Name: "rows", Type: types.Long}, {Name: "bytes", Type: types.Long}, {Name: "checksum", Type: types.String},
		{Name: "loose", Type: types.Boolean},
	}
	rows := list.Map(files, func(f numbered) plans.Tuple {
		sum := types.TextValue(f.Checksum.String())
		if f.Unsummed {
			sum = types.Value{}
		}
		return plans.Tuple{types.TextValue(f.Path), types.NestedValue(f.group()...), f.First[len(f.First)-1],
			f.Last[len(f.Last)-1],
			types.NestedValue(f.KeyFirst...), types.NestedValue(f.KeyLast...),
			types.IntValue(f.Rows), types.IntValue(f.Bytes), sum, types.BoolValue(f.Loose)}
	})
	if len(v.group.At) == 0 {
		return plan.Drop{Input: plans.Constants(schema, rows), Columns: []expr.Expr{plans.Named("partition")}}, err
	}
	return plans.Constants(schema, rows), err
}
