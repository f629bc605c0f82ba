package iceberg

import (
	"fmt"
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/io/evolve"
	"github.com/keel/keel/io/storage"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// files is the dataset of a snapshot's data files without the rows that were deleted by position, or else of some of
// its equality deletes.
type files struct {
	*state
	schema *field
	// currentOf is the path of the table, if its current snapshot was asked for.
	currentOf string
	// deletes, if set, are read in place of the data files.
	deletes []*entry
	// partitions, if set, adds two columns: each file's sequence number, and the number that this gives its partition.
	partitions map[partitionKey]int64
}

// Schema implements [plan.Dataset].
func (f *files) Schema() types.Schema {
	columns := f.schema.dataType().Fields
	if f.partitions == nil {
		return columns
	}
	return append(columns, types.Field{Name: "sequence number()", Type: types.Long},
		types.Field{Name: "partition()", Type: types.Long})
}

func (f *files) String() string {
	if f.deletes != nil {
		return fmt.Sprintf("equality deletes of iceberg %s, %s", f.name, f.snapshot)
	}
	return fmt.Sprintf("iceberg %s, %s", f.name, f.snapshot)
}

// choose returns the files that a scan must read, and says how it found them.
func (f *files) choose(job *exec.Job, request plan.ScanRequest) (chosen []*entry, rule string, err error) {
	if f.deletes != nil {
		return f.deletes, list.Count(len(f.deletes), "delete file"), nil
	}
	chosen, manifests, err := f.dataFiles(job, newPruner(f.schema, request))
	return chosen, fmt.Sprintf("%d of %s leave %s", manifests, list.Count(len(f.manifests), "manifest"),
		list.Count(len(chosen), "file")), err
}

// Scan implements [exec.Dataset].
func (f *files) Scan(job *exec.Job, request plan.ScanRequest) (exec.Scan, error) {
	for _, at := range request.Fields {
		if at < len(f.schema.parts) {
			if err := f.schema.parts[at].checkSupported(f.schema.parts[at].name); err != nil {
				return exec.Scan{}, err
			}
		}
	}
	chosen, rule, err := f.choose(job, request)
	if err != nil {
		return exec.Scan{}, err
	}
	listings, err := f.listingsOf(job, chosen)
	if err != nil {
		return exec.Scan{}, f.table.explain(err)
	}
	scan, err := dataset.LibraryOf(job).ScanListings(job, listings, request)
	scan.Rule = rule
	return scan, err
}

// listingsOf has a listing for each format and partition spec among the files, and one at least.
func (f *files) listingsOf(job *exec.Job, chosen []*entry) (listings []dataset.Listing, err error) {
	type kind struct {
		format string
		specID int
	}
	var kinds []kind
	var identities [][]int
	shared := newSharedPositions(job)
	for _, e := range chosen {
		at := slices.Index(kinds, kind{e.format, e.specID})
		if at < 0 {
			listing, fields := f.newListing(e.format, e.spec)
			at, kinds = len(kinds), append(kinds, kind{e.format, e.specID})
			listings, identities = append(listings, listing), append(identities, fields)
		}
		listed := dataset.Listed{Entry: storage.Entry{Name: f.places.of(e.path)}}
		if listed.Values, err = f.constantsOf(e, identities[at]); err != nil {
			return nil, err
		}
		if e.content == dataRows {
			if listed.Deleted, err = f.positions.deletionsOf(e, f.places, shared); err != nil {
				return nil, err
			}
		}
		listings[at].Files = append(listings[at].Files, listed)
	}
	if len(listings) == 0 {
		listing, _ := f.newListing("parquet", nil)
		listings = append(listings, listing)
	}
	return listings, nil
}

// newListing takes a column that is a partition from the manifest, since files that were imported from Hive lack it.
// It also returns the places of those columns in the spec.
func (f *files) newListing(format string, s spec) (listing dataset.Listing, identities []int) {
	listing = dataset.Listing{
		Format: format, Schema: f.Schema(), Mapping: f.schema.mapping(f.table.fallbackNames), Packed: true,
		Unsized: true, // tools that move a table rewrite the paths in its files, and may leave the old sizes
	}
	for at, column := range f.schema.parts {
		i := slices.IndexFunc(s, func(p partitionField) bool { return p.transform == identity && p.sourceID == column.id })
		if i >= 0 {
			listing.Constants, identities = append(listing.Constants, at), append(identities, i)
		}
	}
	for _, p := range s {
		if p.transform == identity {
			for at := range listing.Mapping.Parts {
				requireBelow(&listing.Mapping.Parts[at], p.sourceID)
			}
		}
	}
	if f.partitions != nil {
		listing.Constants = append(listing.Constants, len(f.schema.parts), len(f.schema.parts)+1)
	}
	return listing, identities
}

// requireBelow refuses files that lack a field below a column, and reports whether the column has that field. Read as
// null, it would contradict the partition that the file is pruned by.
func requireBelow(column *evolve.Mapping, id int32) (isBelow bool) {
	const why = "by which it is partitioned. Keel takes only whole columns from a partition"
	for i := range column.Parts {
		if part := &column.Parts[i]; part.ID == id || requireBelow(part, id) {
			column.IfMissing, part.IfMissing, isBelow = why, why, true
		}
	}
	return isBelow
}

func (f *files) constantsOf(e *entry, identities []int) ([]types.Value, error) {
	values, err := list.TryMap(identities, func(i int) (types.Value, error) { return e.spec[i].constant(e.partition[i]) })
	if f.partitions == nil {
		return values, err
	}
	number, ok := f.partitions[e.partitionKey()]
	if !ok {
		number = -1
	}
	return append(values, types.IntValue(e.sequence), types.IntValue(number)), err
}

// Estimate implements [exec.Estimator]. It opens no data file, and without filters as a rule no manifest either.
func (f *files) Estimate(job *exec.Job, request plan.ScanRequest) (rows, bytes int64, err error) {
	isCounted := !slices.ContainsFunc(f.manifests, func(m *manifest) bool { return !m.rows.Valid })
	if f.deletes == nil && len(request.Filters) == 0 && isCounted {
		for _, m := range f.manifests {
			rows += m.rows.Low
		}
	} else {
		var chosen []*entry
		chosen, _, err = f.choose(job, request)
		for _, e := range chosen {
			rows += e.rows
		}
	}
	const usualText, mostRows = 24, 1 << 44
	rows = min(max(rows, 0), mostRows)
	for _, column := range request.Columns {
		held := vector.LayoutOf(column.Type)
		bytes += rows * int64(held.Width()+usualText*vector.Bit(!held.IsFixed()))
	}
	return rows, bytes, err
}
