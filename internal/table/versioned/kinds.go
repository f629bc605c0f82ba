package versioned

import (
	"slices"
	"strings"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/io/marks"
	"github.com/keel/keel/internal/table/delta"
	"github.com/keel/keel/internal/table/iceberg"
	"github.com/keel/keel/internal/table/organized"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/plan"
)

// The formats, as USING names them.
const (
	Organized = "organized"
	Delta     = "delta"
)

type kind struct {
	format string
	mark   marks.Table
	// at reads nothing.
	at func(engine plans.Engine, job *exec.Job, path string) (Table, error)
	// pathOf returns the table's folder, if the dataset is its last version.
	pathOf func(plan.Dataset) (string, bool)
}

// kinds is in the order in which a folder is tried. A Delta table may also keep Iceberg's metadata, which lags.
var kinds = []kind{
	{Organized, marks.Organized, organizedAt, organized.PathOf},
	{Delta, marks.Delta, deltaAt, delta.PathOf},
	{Iceberg, marks.Iceberg, icebergAt, nil},
}

// kindOf returns the zero kind for a format of plain files.
func kindOf(format string) kind {
	if at := slices.IndexFunc(kinds, func(k kind) bool { return strings.EqualFold(k.format, format) }); at >= 0 {
		return kinds[at]
	}
	return kind{}
}

// IsFormat reports whether a format is that of a table with versions.
func IsFormat(format string) bool { return kindOf(format).at != nil }

// Mark returns how messages name a table of the format.
func Mark(format string) marks.Table { return kindOf(format).mark }

// At returns the table of a format at a path, where there need not be one yet. With no format, it is of the kind that
// the folder shows, or else organized.
func At(engine plans.Engine, job *exec.Job, format, path string) (Table, error) {
	if format == "" {
		if found := Find(engine, job, path); found != nil {
			return found, nil
		}
		format = Organized
	} else if !IsFormat(format) {
		return nil, fault.Internal("tables in the format %s have no versions", format)
	}
	return kindOf(format).at(engine, job, path)
}

// Find returns nil if the path is not the folder of a table with versions. What keeps a path from being looked at is
// reported by whoever goes on to read or write it.
func Find(engine plans.Engine, job *exec.Job, path string) Table {
	store, folder, err := dataset.LibraryOf(job).Stores.Find(path)
	if err != nil || path == "" {
		return nil
	}
	if trimmed := strings.TrimRight(folder, "/"); trimmed != "" {
		folder = trimmed
	}
	for _, k := range kinds {
		if !marks.Is(job.Context(), store, folder, k.mark) {
			continue
		}
		if found, err := k.at(engine, job, path); err == nil {
			return found
		}
	}
	return nil
}

// PathOf returns the table whose last version an analyzed plan reads as it is, or no path if there is none.
func PathOf(rows plan.Node) (format, path string) {
	if path, ok := iceberg.PathOf(rows); ok { // its deletes may make it more than a scan
		return Iceberg, path
	}
	scan, _ := rows.(plan.Scan)
	for _, k := range kinds {
		if k.pathOf == nil {
			continue
		}
		if path, ok := k.pathOf(scan.Dataset); ok {
			return k.format, path
		}
	}
	return "", ""
}
