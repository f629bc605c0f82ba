package cluster

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/keel/keel/cluster/internal/connect"
)

// input gives each task its number, and the blocks of its feeds. Each step of Spark's copies every block twice, so
// there are few, and the column that routes the blocks is left on them.
func (p part) input() *connect.Relation {
	const numbers = "SELECT %s, int(id) AS task FROM range(0, %d, 1, %d)"
	if len(p.feeds) == 0 {
		return connect.SQL(numbers, blockColumns(controlPort, "id"), p.tasks, p.tasks)
	}
	selects, isTiny := []string{fmt.Sprintf(numbers, blockColumns(controlPort, "id"), p.tasks, 1)}, true
	for port, r := range p.feeds {
		for _, from := range r.sources {
			selects = append(selects, fmt.Sprintf("SELECT %d, part, bucket, producer, turn, first, data, %s FROM %s WHERE port = %d",
				port, r.taskSQL(), from.view, from.port))
			isTiny = isTiny && from.isTiny
		}
	}
	routed := "* FROM (" + strings.Join(selects, " UNION ALL ") + ") WHERE task IS NOT NULL"
	if p.tasks == 1 && isTiny {
		return connect.SQL("SELECT /*+ COALESCE(1) */ %s", routed)
	}
	return connect.SQL("SELECT %s", routed).Shuffled(p.tasks, "task")
}

// taskSQL spells the tasks that get a block: one row for each, or a null for none.
func (r route) taskSQL() string {
	table, _ := json.Marshal(r.tasks) // they are only numbers
	pieces := fmt.Sprintf("from_json('%s', 'array<array<array<int>>>')[bucket %% %d]", table, len(r.tasks))
	tasks := fmt.Sprintf("%s[(producer + turn) %% size(%[1]s)]", pieces)
	if slices.ContainsFunc(slices.Concat(r.tasks...), func(copies []int) bool { return len(copies) > 1 }) {
		return "explode(" + tasks + ")"
	}
	return "get(" + tasks + ", 0)"
}
