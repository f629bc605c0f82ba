package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/keel/keel/cluster/internal/connect"
	"github.com/keel/keel/internal/base/list"
)

// mostBroadcastBytes bounds what is given to Spark to broadcast, which its driver holds in its heap.
const mostBroadcastBytes = 64 << 20

const blockNames = "port, part, bucket, producer, turn, data"

// input gives each task its number, and its blocks. Each step of Spark's copies every block twice, so there are few,
// and the column that routes the blocks is left on them.
func (s *session) input(ctx context.Context, w wave) (rows *connect.Relation, err error) {
	var shuffled []route
	var broadcast []string
	room := int64(mostBroadcastBytes)
	for _, r := range w.routes {
		if !r.isBroadcast || w.tasks == 1 || r.from.packedBytes > room {
			shuffled = append(shuffled, r)
			continue
		}
		room -= r.from.packedBytes
		broadcast = append(broadcast, r.selects("")...)
	}
	rows = shuffledInput(w.tasks, shuffled)
	if broadcast == nil {
		return rows, nil
	}
	from := "(" + rows.GetSql().GetText() + ")"
	if shuffled != nil {
		from = newViewName()
		w.dropAtEnd(from)
		err = s.do(ctx, rows.AsView(from))
	}
	// Spark sends a broadcast once to each executor. There the block with a task's number joins all of its blocks, and
	// one of nulls, by which it stays itself.
	broadcast = append(broadcast, "SELECT NULL, NULL, NULL, NULL, NULL, NULL")
	columns := list.Map(strings.Split(blockNames, ", "), func(name string) string {
		return fmt.Sprintf("coalesce(b.%s, t.%[1]s) AS %[1]s", name)
	})
	return connect.SQL("SELECT /*+ BROADCAST(b) */ %s, t.task FROM %s t LEFT JOIN (%s) b(%s) ON t.port = %d",
		list.Join(columns), from, strings.Join(broadcast, " UNION ALL "), blockNames, controlPort), err
}

func shuffledInput(tasks int, routes []route) *connect.Relation {
	const numbers = "SELECT %s, int(id) AS task FROM range(0, %d, 1, %d)"
	if len(routes) == 0 {
		return connect.SQL(numbers, blockColumns(controlPort, "id"), tasks, tasks)
	}
	selects, isTiny := []string{fmt.Sprintf(numbers, blockColumns(controlPort, "id"), tasks, 1)}, true
	for _, r := range routes {
		selects = append(selects, r.selects(", "+r.taskSQL())...)
		const fewTasks, fewBytes = 64, 4 << 20
		isTiny = isTiny && r.from.producers <= fewTasks && r.from.packedBytes <= fewBytes
	}
	routed := "* FROM (" + strings.Join(selects, " UNION ALL ") + ") WHERE task IS NOT NULL"
	if tasks == 1 && isTiny { // one task can fetch all of the blocks in no time, with no shuffle
		return connect.SQL("SELECT /*+ COALESCE(1) */ %s", routed)
	}
	return connect.SQL("SELECT %s", routed).Shuffled(tasks, "task")
}

// selects returns the queries for the route's blocks under its port, with more columns after theirs.
func (r route) selects(more string) []string {
	return list.Map(r.from.kept, func(view string) string {
		return fmt.Sprintf("SELECT %d, part, bucket, producer, turn, data%s FROM %s WHERE port = %d",
			r.port, more, view, rowsPort)
	})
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
