package decode

import (
	"cmp"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/io/internal/packed"
	"github.com/keel/keel/internal/io/parquetio/internal/meta"
)

// divide cuts the columns into bands, if there is no room for a page of each.
func (g *Group) divide(nodes []*meta.Node) {
	// A page that is large by itself is better spilled alone.
	costs := list.Map(nodes, func(node *meta.Node) int64 { return holds(g.Footer, g.RowGroup, node, g.Room/8) })
	first := 0
	for _, end := range packed.Divide(costs, g.Room) {
		g.bandNodes, first = append(g.bandNodes, nodes[first:end]), end
	}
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
		g.batch, g.isWide = *batch, true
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
