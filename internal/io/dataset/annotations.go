package dataset

import (
	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/kernel/annotation"
	"github.com/keel/keel/types"
)

// Annotator is a [Format] whose files may annotate their columns.
type Annotator interface {
	// Annotations returns the tree of the file's rows, when they are read as the given struct.
	Annotations(file File, row types.Type) (annotation.Tree, error)
}

// Annotations implements [lineage.Annotated], with those on which all files agree. It looks at no more files once
// none is left, so a dataset without any costs one footer.
func (d *Dataset) Annotations(job *exec.Job) annotation.Tree {
	format, ok := d.format.(Annotator)
	if !ok {
		return annotation.Tree{}
	}
	row := types.Struct(d.schema...)
	look := func(f File) (annotation.Tree, error) {
		if tree, err := format.Annotations(f, row); err == nil {
			return tree, nil
		}
		return annotation.Tree{Kind: annotation.Any}, nil // the scan reports the file, unless it skips it
	}
	// Folders' names annotate nothing, and the other columns are still open.
	common := annotation.Tree{}.ReadAs(types.Struct(d.PartitionColumns()...), row)
	for rest, n := d.files, 1; len(rest) > 0 && !common.IsZero(); rest, n = rest[n:], filesAtOnce(job) {
		n = min(n, len(rest))
		trees, _ := eachFile(job, rest[:n], look) // it fails only if the job has
		for _, tree := range trees {
			common = annotation.Common(common, tree)
		}
	}
	return common
}
