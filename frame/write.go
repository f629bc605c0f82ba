package frame

import (
	"context"
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/algebra"
	"github.com/keel/keel/internal/annotation"
	"github.com/keel/keel/internal/exec"
	"github.com/keel/keel/internal/fault"
	"github.com/keel/keel/internal/hive"
	"github.com/keel/keel/internal/io/mounts"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/lineage"
	"github.com/keel/keel/internal/list"
	"github.com/keel/keel/internal/scalar"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// Write stores the rows as files in a folder: Parquet, with a file for each partition that has rows, unless the
// options say otherwise. It fails if the folder holds anything, unless told to [Overwrite] or [Append].
//
// The files appear only once all are complete, and _SUCCESS after them. A write that fails or is cancelled leaves the
// folder as it was. It is safe to overwrite the frame's own input.
func (df DataFrame) Write(ctx context.Context, path string, options ...WriteOption) (Manifest, error) {
	return df.write(ctx, path, newWriteOptions(options))
}

func (df DataFrame) write(ctx context.Context, path string, options writeOptions) (manifest Manifest, err error) {
	err = df.then("Write", options.withKeys(df.node)).inspect(ctx, "Write", func(job *exec.Job, analyzed plan.Node) error {
		written, handled, err := df.engine.writeOrganized(job, df.node, path, options)
		if !handled {
			written, err = df.engine.writeAnalyzed(job, analyzed, path, options)
		}
		if err == nil {
			manifest = newManifest(df.engine, written, job.Settings.Zone)
		}
		return err
	})
	return manifest, err
}

// write stores the rows of a plan that is not yet analyzed, within a job.
func (e *Engine) write(job *exec.Job, node plan.Node, path string, options writeOptions) (output.Manifest, error) {
	if written, handled, err := e.writeOrganized(job, node, path, options); handled {
		return written, err
	}
	analyzed, err := e.analyze(job, options.withKeys(node))
	if err != nil {
		return output.Manifest{}, err
	}
	return e.writeAnalyzed(job, analyzed, path, options)
}

// keys returns what a write needs of each row besides its columns: the keys of the template, the Hive folders and
// the sort.
func (o writeOptions) keys() []expr.Expr {
	return slices.Concat(
		list.Map(o.splitBy, expr.Expr.Unaliased),
		list.Map(o.partitionBy, func(name string) expr.Expr { return expr.Expr{Kind: expr.KindName, Path: []string{name}} }),
		list.Map(o.sortBy, func(key expr.SortKey) expr.Expr { return key.Expr }))
}

// onlyMode reports whether the options say nothing of how the files are laid out.
func (o writeOptions) onlyMode() bool {
	return o.format == "" && len(o.options)+len(o.keys()) == 0 && o.buckets == nil && !o.recordLayout
}

func (o writeOptions) withKeys(node plan.Node) plan.Node { return withKeys(node, o.keys()) }

// analyzeForStoring analyzes a plan whose rows go into a table.
func (e *Engine) analyzeForStoring(job *exec.Job, node plan.Node) (plan.Node, error) {
	analyzed, err := e.analyze(job, node)
	if err != nil {
		return nil, err
	}
	return lineage.Exact(analyzed), nil
}

// writeAnalyzed stores a plan that options.withKeys made.
func (e *Engine) writeAnalyzed(job *exec.Job, analyzed plan.Node, path string, options writeOptions) (output.Manifest, error) {
	if path == mounts.Standard {
		return e.writeStandard(job, analyzed, options)
	}
	request, err := options.request(job)
	if err != nil {
		return output.Manifest{}, err
	}
	keyed, err := findKeys(analyzed, options.keys())
	if err != nil {
		return output.Manifest{}, err
	}
	folderKeys, layout, err := options.layout(path, keyed)
	if err != nil {
		return output.Manifest{}, err
	}
	if request.Format == "parquet" || request.Format == "arrow" {
		request.Options[annotation.Option] = lineage.Annotations(job, keyed.node).AsOption()
	}
	root, err := e.optimize(job, lineage.Exact(keyed.node))
	if err != nil {
		return output.Manifest{}, err
	}
	request.Stores, request.Layout = e.stores, layout
	if options.recordLayout {
		if request.Recorded, err = folderRules(job, keyed, folderKeys); err != nil {
			return output.Manifest{}, err
		}
	}
	whole := plan.Node(plan.Coalesce{Input: root, Count: 1})
	if options.buckets != nil {
		var rule output.Recorded
		if root, rule, err = options.buckets.bucketed(root, keyed.inputs, folderKeys); err != nil {
			return output.Manifest{}, err
		}
		whole, request.Recorded = root, append(request.Recorded, rule)
	}
	request.Sorted = len(options.sortBy) > 0 || len(folderKeys) > 0 && (options.buckets != nil || isSorted(analyzed))
	if request.Sorted {
		// The sort is stable, and is added after the optimizer, which would take an earlier one for useless.
		order, err := options.order(job, layout.Template, root.Output(), folderKeys, keyed.positions)
		if err != nil {
			return output.Manifest{}, err
		}
		root = plan.Sort{Input: whole, Keys: order, WithinPartitions: true}
	}
	return output.Write(job, e.runner, root, request)
}

// layout also returns the positions of the columns that name folders.
func (o writeOptions) layout(path string, keyed keyedPlan) (keys []int, _ output.Layout, err error) {
	template := output.Folder(path)
	if len(o.splitBy) > 0 {
		if template, keys, err = bindTemplate(path, o.splitBy, keyed.positions); err != nil {
			return nil, output.Layout{}, err
		}
	}
	schema := plan.SchemaOf(keyed.node.Output())
	for _, position := range keyed.positions[len(o.splitBy):][:len(o.partitionBy)] {
		if template = template.WithHiveFolder(schema[position].Name); len(template.Keys()) == len(keys) {
			return nil, output.Layout{}, fault.New("COLUMN_ALREADY_EXISTS", "`%s` names folders twice", schema[position].Name)
		}
		keys = append(keys, position)
	}
	layout, err := template.Bind(schema, keyed.inputs, keys)
	return keys, layout, err
}

// order returns the keys that bring each output's rows together, and then sort them.
func (o writeOptions) order(job *exec.Job, folders output.Template, columns []expr.Column, folderKeys, positions []int) (
	order []expr.SortKey, err error,
) {
	env := scalar.Env{Functions: job.Functions, Zone: job.Settings.Zone}
	for i, column := range list.Pick(columns, folderKeys) {
		key := column.Ref()
		switch {
		case key.Type.IsFloating(): // 0.0 and -0.0 are equal, and have different folders
			key, err = env.Cast(key, types.String)
		case (key.Type.Kind == types.KindString || key.Type.Kind == types.KindBinary) && folders.OnlyInHiveFolders(i):
			key, err = blankAsNull(env, key)
		}
		if err != nil {
			return nil, err
		}
		order = append(order, key.Asc())
	}
	for i, key := range o.sortBy {
		if key.Expr = columns[positions[len(folderKeys)+i]].Ref(); key.Expr.Type.Contains(types.KindMap) {
			return nil, fault.New("DATATYPE_MISMATCH.INVALID_ORDERING_TYPE", "rows cannot be sorted by %s, which is of type %s",
				o.sortBy[i].Expr, key.Expr.Type)
		}
		order = append(order, key)
	}
	return order, nil
}

// blankAsNull makes null of the texts that share null's Hive folder.
func blankAsNull(env scalar.Env, key expr.Expr) (expr.Expr, error) {
	text := func(text string) expr.Expr {
		return expr.Expr{Kind: expr.KindLiteral, Type: key.Type, Value: types.Value{Valid: true, Text: text}}
	}
	return env.Call("if", algebra.Test("in", key, text(""), text(hive.Null)), algebra.Null(key.Type), key)
}

// isSorted reports whether the user gave the rows of an analyzed plan an order.
func isSorted(node plan.Node) bool {
	switch node.(type) {
	case plan.Sort:
		return true
	case plan.Project, plan.Filter, plan.Limit, plan.Coalesce, plan.Retain, plan.Sample:
		return isSorted(node.Inputs()[0])
	}
	return false
}
