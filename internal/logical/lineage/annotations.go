package lineage

import (
	"maps"
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/kernel/annotation"
	"github.com/keel/keel/internal/logical/cache"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// Annotated is a dataset whose columns may have annotations.
type Annotated interface {
	// Annotations returns the tree of a row.
	Annotations(job *exec.Job) annotation.Tree
}

// Annotations returns those of the columns that a plan passes on unchanged.
func Annotations(job *exec.Job, root plan.Node) annotation.Columns {
	output := root.Output()
	if !annotation.Possible(types.Struct(plan.SchemaOf(output)...)) {
		return nil
	}
	found := treesOf(job, root, nil)
	columns := annotation.Columns{}
	for _, column := range output {
		tree := found[column.ID]
		if namesake, ok := columns[column.Name]; ok {
			tree = annotation.Common(namesake, tree)
		}
		columns[column.Name] = tree.Settled()
	}
	maps.DeleteFunc(columns, func(_ string, tree annotation.Tree) bool { return tree.IsZero() })
	return columns
}

// trees has the annotations of a step's columns.
type trees map[expr.ID]annotation.Tree

// treesOf is given those of the shared parts that the node may use.
func treesOf(job *exec.Job, node plan.Node, shared map[int]trees) trees {
	inputs := trees{}
	switch n := node.(type) {
	case plan.Sharing:
		shared = map[int]trees{}
		for i, part := range slices.Backward(n.Parts) {
			shared[n.Numbers[i]] = treesOf(job, part, shared)
		}
		return treesOf(job, n.Input, shared)
	case plan.Compute:
		maps.Copy(inputs, treesOf(job, n.Input, shared))
		for _, definition := range n.Exprs {
			inputs[definition.ID] = inputs.of(definition)
		}
		return inputs
	case plan.Reuse:
		maps.Copy(inputs, shared[n.Number])
	case plan.Scan:
		if dataset, ok := n.Dataset.(Annotated); ok {
			return picked(dataset.Annotations(job), n.Columns, n.Fields)
		}
	case cache.Scan:
		source := treesOf(job, n.Snapshot.Plan, nil)
		row := list.Map(n.Snapshot.Plan.Output(), func(column expr.Column) annotation.Tree { return source[column.ID] })
		return picked(annotation.Nested(row...), n.Columns, n.Fields)
	}
	defined, known := definitions(node)
	if !known {
		return nil
	}
	for _, input := range node.Inputs() {
		maps.Copy(inputs, treesOf(job, input, shared))
	}
	outputs := maps.Clone(inputs)
	for id, values := range defined {
		outputs[id] = annotation.Tree{Kind: annotation.Any}
		for _, value := range values {
			outputs[id] = annotation.Common(outputs[id], inputs.of(value))
		}
	}
	return outputs
}

func picked(row annotation.Tree, columns []expr.Column, fields []int) trees {
	found := trees{}
	for i, column := range columns {
		found[column.ID] = row.Part(fields[i])
	}
	return found
}

// of returns the annotations of an expression. Only one that moves values, and makes none, has any.
func (t trees) of(e expr.Expr) annotation.Tree {
	switch e = e.Unaliased(); {
	case e.Kind == expr.KindColumn:
		return t[e.ID]
	case e.Kind == expr.KindLiteral && !e.Value.Valid:
		return annotation.Tree{Kind: annotation.Any}
	case e.Kind == expr.KindAggregate && e.Name == "first": // it is how duplicates are dropped
		return t.of(e.Args[0])
	case e.Kind != expr.KindCall || e.IsTangled():
		return annotation.Tree{}
	}
	switch e.Name {
	case "cast":
		if from := e.Args[0]; from.Type.Equal(e.Type) || from.Type.Kind == types.KindVoid {
			return t.of(from)
		}
	case partOf:
		return t.of(e.Args[0]).Part(int(e.Args[1].Value.Low))
	case "getfield", "getitem":
		return accessed(t.of(e.Args[0]), e.Args[0].Type, e.Args[1])
	case "named_struct":
		var parts []annotation.Tree
		for pair := range slices.Chunk(e.Args, 2) {
			parts = append(parts, t.of(pair[len(pair)-1]))
		}
		return annotation.Nested(parts...)
	}
	return annotation.Tree{}
}

// accessed returns the annotations of whole[key].
func accessed(whole annotation.Tree, t types.Type, key expr.Expr) annotation.Tree {
	switch {
	case t.Kind == types.KindMap:
		return whole.Part(1)
	case t.Kind == types.KindArray && key.Type.Kind == types.KindString && t.Fields[0].Type.Kind == types.KindStruct:
		return annotation.Nested(accessed(whole.Part(0), t.Fields[0].Type, key))
	case t.Kind == types.KindArray:
		return whole.Part(0)
	}
	at := spelling.IndexOfBest(types.Schema(t.Fields).Names(), key.Value.Text)
	if at < 0 {
		return annotation.Tree{}
	}
	return whole.Part(at)
}
