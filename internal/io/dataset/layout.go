package dataset

import (
	"context"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/io/layout"
	"github.com/keel/keel/io/storage"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// isWholeFolder reports whether the spec names one path, and takes all that lies under it.
func (s Spec) isWholeFolder() bool {
	return len(s.Paths) == 1 && !isGlob(s.Paths[0]) && len(s.Files) == 0 && !ChoosesFiles(s.Options)
}

// Layouts implements [layout.Dataset].
func (d *Dataset) Layouts(job *exec.Job) []layout.Layout {
	groupings, err := d.groupings(job)
	if err != nil && job.Context().Err() == nil {
		job.Warn(fmt.Sprintf("the recorded layout of %s is ignored: %v", d.name, err))
	}
	var layouts []layout.Layout
	for _, grouping := range groupings {
		fields := list.Map(grouping.Columns, func(c layout.Column) int {
			return slices.IndexFunc(d.schema, func(f types.Field) bool { return f.Name == c.Name && f.Type.String() == c.Type })
		})
		isNotInFiles := func(field int) bool { return field < 0 || slices.Contains(d.partitionFields, field) }
		if slices.ContainsFunc(fields, isNotInFiles) {
			continue
		}
		layouts = append(layouts, layout.Layout{Rule: grouping.Rule, Fields: fields,
			Groups:  slices.Compact(slices.Sorted(slices.Values(grouping.Groups))),
			Regroup: func(groups []string) exec.Dataset { return regrouped{d, grouping, groups} }})
	}
	return layouts
}

func (d *Dataset) groupings(job *exec.Job) ([]layout.Grouping, error) {
	if grouping, ok := d.byBuckets(); ok {
		return []layout.Grouping{grouping}, nil
	}
	if !d.wholeFolder || len(d.files) == 0 || d.files[0].base == "" {
		return nil, nil
	}
	store, folder := d.files[0].store, d.files[0].base
	entries, err := store.List(job.Context(), folder)
	isRecord := func(e storage.Entry) bool { return strings.HasPrefix(path.Base(e.Name), layout.FilePrefix) }
	entries = list.Filter(entries, isRecord)
	if err != nil || len(entries) == 0 {
		return nil, err
	}
	records := make([]layout.Record, len(entries))
	err = job.IO(len(entries), func(ctx context.Context, i int) error {
		side := &file{Entry: entries[i], store: store}
		return side.use(ctx, func(f File) error {
			content, err := io.ReadAll(io.NewSectionReader(f, 0, f.Size))
			if err == nil {
				records[i], err = layout.Decode(content)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", path.Base(f.Name), err)
			}
			return nil
		})
	})
	if err != nil {
		return nil, err
	}
	return layout.Match(records, list.Map(d.files, func(f *file) layout.File {
		name, _ := f.below(folder)
		return layout.File{Name: name, Bytes: f.Size}
	}))
}

// regrouped is a dataset whose partitions are groups of its layout.
type regrouped struct {
	*Dataset
	grouping layout.Grouping
	groups   []string
}

func (r regrouped) Scan(job *exec.Job, request plan.ScanRequest) (exec.Scan, error) {
	scan, err := r.Dataset.Scan(job, request)
	if err != nil {
		return scan, err
	}
	partitions := make(map[*file]int, len(r.files))
	for i, f := range r.files {
		partitions[f], _ = slices.BinarySearch(r.groups, r.grouping.Groups[i])
	}
	s := scan.Source.(*source)
	for i, piece := range s.Pieces {
		s.Pieces[i].Partition = partitions[s.files[piece.File]]
	}
	scan.Partitions, scan.Rule = len(r.groups), "its recorded layout"
	return scan, nil
}
