package parquetio

import (
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/io/evolve"
	"github.com/keel/keel/internal/io/parquetio/internal/meta"
	"github.com/keel/keel/types"
)

// ReadAll lends all rows to use, outside any stage, as a table's own records are read. Columns are found by name, and
// those that the file lacks are null. A file that lacks all gives no rows. Of a struct it decodes only the wanted
// fields.
func (g *RowGroups) ReadAll(job *exec.Job, columns types.Schema, use func(*vector.Batch) error) error {
	const readAhead = 1 << 20
	root := withOnly(g.footer.Root, columns)
	adapter, err := evolve.NewAdapter(columns, root.Type.Fields)
	if err != nil {
		return err
	}
	nodes := list.Pick(root.Children, list.Filter(adapter.Positions, func(at int) bool { return at >= 0 }))
	scope := job.Memory.Child("reading Parquet")
	defer scope.Close()
	for i, rows := range g.Rows() {
		if rows == 0 || len(nodes) == 0 {
			continue
		}
		scope.Reset()
		source, err := g.source(job, scope, i, readAhead, job.Context().Err)
		if err != nil {
			return err
		}
		reading := source.Open(nodes, vector.BatchRows)
		err = reading.Read(0, rows, func(batch *vector.Batch) error {
			batch, err := adapter.Adapt(batch)
			if err != nil {
				return err
			}
			return use(batch)
		})
		reading.Close()
		if err != nil {
			return err
		}
	}
	return nil
}

// withOnly returns a struct without the fields that are not wanted. It keeps all if none is, to tell its nulls.
func withOnly(node *meta.Node, wanted []types.Field) *meta.Node {
	positions := spelling.MatchFields(wanted, node.Type.Fields)
	if node.Type.Kind != types.KindStruct || len(positions) == 0 || slices.Max(positions) < 0 {
		return node
	}
	pruned := *node
	pruned.Children, pruned.Type.Fields = nil, nil
	for at, child := range node.Children {
		if i := slices.Index(positions, at); i >= 0 {
			child = withOnly(child, wanted[i].Type.Fields)
			pruned.Children = append(pruned.Children, child)
			pruned.Type.Fields = append(pruned.Type.Fields, types.Field{Name: child.Name, Type: child.Type})
		}
	}
	return &pruned
}
