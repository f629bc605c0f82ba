package analyzer

import (
	"slices"

	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/internal/logical/cache"
	"github.com/keel/keel/internal/logical/lineage"
)

// cached analyzes a cache's source only once, so that later jobs need not even list its files.
func (a *analyzer) cached(c *cache.Cache) relation {
	snapshot, dropped := c.Snapshot()
	if snapshot == nil {
		a.findRepeats(c.Source)
		r := a.scoped(logical.Scoped{Input: c.Source, Catalog: a.catalog})
		r.beneath = nil
		if dropped || a.err != nil {
			return r
		}
		rows := lineage.Exact(a.nameFiles(a.withParts(r.exact())))
		snapshot = c.Take(rows, relation{names: r.names.visible(), hint: r.hint})
	}
	r, scan := snapshot.Names.(relation), cache.Scan{Snapshot: snapshot}
	r.names = slices.Clone(r.names)
	for i, attr := range r.names {
		r.names[i].Column = a.newColumn(attr.Name, attr.Type)
		scan.Columns, scan.Fields = append(scan.Columns, r.names[i].Column), append(scan.Fields, i)
	}
	r.node = scan
	return r
}
