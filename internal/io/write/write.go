// Package write makes a write of files a step of a plan.
//
// A frame or a statement builds the step with [To]. Analysis resolves its keys and options into a [Resolved], the
// physical planner brings the rows into the buckets and the order that it needs, and package output makes the files.
package write

import (
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/io/mounts"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/kernel/annotation"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/internal/logical/lineage"
	"github.com/keel/keel/partitioner"
	"github.com/keel/keel/plan"
)

// Target says where and how rows are written.
type Target struct {
	// Path is a template if there are SplitBy keys.
	Path   string
	Mode   output.Mode
	Format string
	// Options are Spark's options of a writer, with keys in lower case.
	Options map[string]string

	SplitBy      []expr.Expr
	PartitionBy  []string
	SortBy       []expr.SortKey
	Buckets      *Buckets
	RecordLayout bool

	// IsTable says that the path is that of a table, or of a part of one.
	IsTable bool
	// BeforeCommit, if set, is told of the files while no reader sees them yet.
	BeforeCommit func(output.Manifest) error
}

// Buckets shares rows among so many files by Spark's hash of some columns.
type Buckets struct {
	Count   int
	Columns []string
}

// keys returns what a write needs of each row besides its columns: the keys of the template, the Hive folders and
// the sort.
func (o Target) keys() []expr.Expr {
	named := func(name string) expr.Expr { return expr.Expr{Kind: expr.KindName, Path: []string{name}} }
	splitKeys := list.Map(o.SplitBy, expr.Expr.Unaliased)
	return slices.Concat(splitKeys, list.Map(o.PartitionBy, named), algebra.KeyExprs(o.SortBy))
}

// HasLayout reports whether the target says anything of how the files are cut or sorted.
func (o Target) HasLayout() bool { return len(o.keys()) > 0 || o.Buckets != nil || o.RecordLayout }

// To returns the step that writes the rows of a plan that is not yet analyzed.
func To(rows plan.Node, to Target) plan.Node { return unresolved{WithKeys(rows, to.keys()), to} }

type unresolved struct {
	input plan.Node
	to    Target
}

func (u unresolved) Inputs() []plan.Node                      { return []plan.Node{u.input} }
func (u unresolved) WithInputs(inputs ...plan.Node) plan.Node { return unresolved{inputs[0], u.to} }
func (unresolved) Output() []expr.Column                      { return nil }
func (u unresolved) String() string                           { return "Write to " + fault.HidePasswords(u.to.Path) }

// Analyze implements [plan.Analyzable].
func (u unresolved) Analyze(analysis plan.Analysis) (_ plan.Node, err error) {
	job, to, input := logical.JobOf(analysis), u.to, u.input
	if to.Path == mounts.Standard {
		if to, err = to.asOneFile(); err != nil {
			return nil, err
		}
		input = plan.Coalesce{Input: input, Count: 1}
	}
	r := Resolved{path: to.Path}
	if r.Request, err = to.request(job); err != nil {
		return nil, err
	}
	keyed, err := FindKeys(input, to.keys())
	if err != nil {
		return nil, err
	}
	if r.FolderKeys, r.Request.Layout, err = to.layout(keyed); err != nil {
		return nil, err
	}
	if r.Request.Format == "parquet" || r.Request.Format == "arrow" {
		r.Request.Options[annotation.Option] = lineage.Annotations(job, keyed.Node).AsOption()
	}
	r.Input = lineage.Exact(keyed.Node)
	if to.RecordLayout {
		if r.Request.Recorded, err = folderRules(job, keyed, r.FolderKeys); err != nil {
			return nil, err
		}
	}
	if to.Buckets != nil {
		var rule output.Recorded
		if r.Buckets, rule, err = to.Buckets.bind(keyed.Node.Output()[:keyed.Inputs], r.FolderKeys); err != nil {
			return nil, err
		}
		r.Request.Recorded = append(r.Request.Recorded, rule)
	}
	r.Request.Sorted = len(to.SortBy) > 0 || len(r.FolderKeys) > 0 && (to.Buckets != nil || isSorted(input))
	if r.Request.Sorted {
		r.Order, err = to.order(job.Env(), r.Request.Layout.Template, keyed, r.FolderKeys)
	}
	return r, err
}

// Resolved is an analyzed write. It has no columns.
type Resolved struct {
	// Input has the columns to store, and then the keys that are computed.
	Input   plan.Node
	Request output.Request
	// FolderKeys are the positions of the columns whose values name folders.
	FolderKeys []int
	// Buckets, if set, gives the partitions that the rows must be in.
	Buckets *partitioner.Partitioner
	// Order, if set, must sort all rows, or those of each bucket. Rows that are equal in it keep the order that they have.
	Order []expr.SortKey

	path string
}

// Inputs implements [plan.Node].
func (r Resolved) Inputs() []plan.Node { return []plan.Node{r.Input} }

// WithInputs implements [plan.Node].
func (r Resolved) WithInputs(inputs ...plan.Node) plan.Node {
	r.Input = inputs[0]
	return r
}

// Output implements [plan.Node].
func (Resolved) Output() []expr.Column { return nil }

func (r Resolved) String() string {
	modes := map[output.Mode]string{
		output.Append:          ", appending",
		output.Overwrite:       ", overwriting",
		output.OverwriteLeaves: ", overwriting the folders that get rows",
	}
	return "Write " + r.Request.Format + " to " + fault.HidePasswords(r.path) +
		list.Labelled("folders by", list.Pick(r.Input.Output(), r.FolderKeys)) + modes[r.Request.Mode]
}

// IsLocal reports whether only this process can see the target.
func (r Resolved) IsLocal() bool { return r.path == mounts.Standard }

// Run has fill stage the input's rows, and commits them.
func (r Resolved) Run(job *exec.Job, fill func(output.Pending) error) (output.Manifest, error) {
	if r.path == mounts.Standard {
		return r.toStandardOutput(job, fill)
	}
	return output.Write(job, plan.SchemaOf(r.Input.Output()), r.Request, fill)
}
