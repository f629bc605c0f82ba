package decode

import (
	"cmp"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/io/internal/packed"
	"github.com/keel/keel/internal/io/parquetio/internal/meta"
	"github.com/keel/keel/types"
)

// divide cuts the columns into bands, if there is no room for a page of each.
func (g *Group) divide(nodes []*meta.Node) {
	// A page that is large by itself is better spilled alone.
	costOf := func(node *meta.Node) int64 { return holds(g.Footer, g.RowGroup, node, g.Room/8) }
	strands, first := strandsOf(nodes), 0
	for _, end := range packed.Divide(list.Map(strands, costOf), g.Room) {
		g.bandNodes, first = append(g.bandNodes, strands[first:end]), end
	}
	if g.IsBanded() {
		g.batch.Columns = list.Map(nodes, func(node *meta.Node) *vector.Vector { return vector.New(node.Type) })
	}
}

// strandsOf takes structs apart into views that each have one field, since one struct may be too much for a band.
func strandsOf(nodes []*meta.Node) (strands []*meta.Node) {
	for _, node := range nodes {
		if node.Type.Kind != types.KindStruct || len(node.Children) == 0 {
			strands = append(strands, node)
			continue
		}
		for _, part := range strandsOf(node.Children) {
			view := *node
			view.Children, view.Type.Fields = []*meta.Node{part}, []types.Field{{Name: part.Name, Type: part.Type}}
			strands = append(strands, &view)
		}
	}
	return strands
}

// weave makes columns of their strands, which lie below so many structs. It returns the strands that follow.
func weave(columns, strands []*vector.Vector, depth int) (rest []*vector.Vector) {
	for i, v := range columns {
		strand := strands[0]
		for range depth {
			strand = strand.Children[0]
		}
		if v.Type.Kind != types.KindStruct || len(v.Children) == 0 {
			columns[i], strands = strand, strands[1:]
			continue
		}
		v.WrapBytes(nil, strand.Len, strand.Nulls)
		strands = weave(v.Children, strands, depth+1)
	}
	return strands
}

// IsBanded reports whether each call of Read starts every column anew, so that it pays to make only one.
func (g *Group) IsBanded() bool { return len(g.bandNodes) > 1 }

// joinBands is decode for columns that are read in bands.
func (g *Group) joinBands(end int64) error {
	if g.row >= g.bandsEnd {
		g.Close()
		g.bands, g.bandsEnd = packed.NewBands(g.Job, g.Scope), end
		for _, nodes := range g.bandNodes {
			if err := g.spillBand(nodes); err != nil {
				return err
			}
		}
	}
	batch, err := g.bands.Next()
	if err == nil {
		weave(g.batch.Columns, batch.Columns, 0)
		g.batch.Len, g.isWide = batch.Len, true
	}
	return err
}

func (g *Group) spillBand(nodes []*meta.Node) error {
	band := &Group{Source: g.Source, batchRows: g.batchRows}
	band.Scope = g.Scope.Child("reading Parquet")
	defer band.Scope.Close()
	defer band.Close()
	band.batchBytes = g.shareOf(float64(Size(g.RowGroup, nodes)), len(g.bandNodes))
	band.openColumns(nodes)
	g.bands.Start()
	push := func(batch *vector.Batch) error { return cmp.Or(g.Stopped(), g.bands.Push(batch)) }
	// All bands end their batches at the same rows, where they can.
	for first := g.row; first < g.bandsEnd; first += int64(g.batchRows) {
		if err := band.Read(first, min(first+int64(g.batchRows), g.bandsEnd), push); err != nil {
			return err
		}
	}
	return nil
}
