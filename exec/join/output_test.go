package join_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/types"
)

// Each of 8 rows of 64 KiB meets 100 others, so one batch of pairs would take 50 MiB.
func TestBatchesOfWideRowsAreBoundedInBytes(t *testing.T) {
	const rowBytes = 64 << 10
	const query = "SELECT /*+ %s */ text FROM (SELECT id, repeat(string(id), 65536) AS text FROM range(0, 8, 1, 1)) w " +
		"%s JOIN range(0, 800, 1, 1) n ON w.id = n.id %% 8 %s"
	schema := types.Schema{{Name: "text", Type: types.String}}
	for _, c := range []struct {
		hint, how, condition string
		want                 int64
	}{
		{"BROADCAST(w)", "INNER", "", 800},
		{"BROADCAST(w)", "RIGHT", "", 800},
		{"BROADCAST(n)", "INNER", "", 800},
		{"SHUFFLE_HASH(w)", "FULL", "", 800},
		{"MERGE(w)", "INNER", "", 800},
		// The digit of 4 of the wide rows is below that of 50 of their partners.
		{"BROADCAST(w)", "INNER", "AND text < string(n.id div 400 * 4)", 200},
		{"BROADCAST(n)", "INNER", "AND text < string(n.id div 400 * 4)", 200},
	} {
		var mu sync.Mutex
		var longest int64
		joined := start(t).SQL(fmt.Sprintf(query, c.hint, c.how, c.condition))
		rows, err := joined.MapBatches(schema, func(batch arrow.Record) (arrow.Record, error) {
			mu.Lock()
			defer mu.Unlock()
			longest = max(longest, batch.NumRows())
			batch.Retain()
			return batch, nil
		}).Count(t.Context())
		if err != nil || rows != c.want || longest*rowBytes > vector.BatchBytes {
			t.Errorf("%+v: got %d rows in batches of up to %d, and error %v", c, rows, longest, err)
		}
	}
}
