package frame_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/keel/keel/frame"
	"github.com/keel/keel/partitioner"
)

// What these tests open was stored by a release, and must never be written anew.
const stored = "../testdata/formats/"

func TestBoundsOfVersion1Open(t *testing.T) {
	var bounds partitioner.Bounds
	if err := json.Unmarshal(succeed(os.ReadFile(stored+"bounds-1.json"))(t), &bounds); err != nil {
		t.Fatal(err)
	}
	orders := startWatched(t).SQL("SELECT if(id < 4, 'east', 'west') AS region, id FROM range(10)")
	// East is cut after the id 1, and west after 6.
	requireSame(t, "sizes", partitionSizes(t, orders.PartitionWith(partitioner.ByBounds(bounds))), []int64{2, 2, 3, 3})
}

func TestALayoutOfVersion1Opens(t *testing.T) {
	e, fresh := startWatched(t), t.TempDir()
	succeed(e.Range(50, 150).Write(t.Context(), fresh, frame.BucketBy(3, "id")))(t)
	// The folder holds the ids below 100 in three buckets.
	joined := e.ReadParquet(stored+"layout-1").Join(e.ReadParquet(fresh), frame.Using("id"))
	if plan := succeed(joined.Explain(t.Context()))(t); !strings.Contains(plan, "partition-wise") {
		t.Errorf("the layout is not used:\n%s", plan)
	}
	requireSame(t, "rows", succeed(joined.Count(t.Context()))(t), 50)
}

func TestAJournalOfVersion1IsFinished(t *testing.T) {
	e, root := startWatched(t), t.TempDir()
	err := os.CopyFS(root, fstest.MapFS{
		"_keel-write-killed/_commit": {Data: succeed(os.ReadFile(stored + "journal-1.json"))(t)},
		"_keel-write-killed/0":       {Data: []byte("staged")},
		"old.txt":                    {Data: []byte("old")},
		"old/a.txt":                  {Data: []byte("old")},
	})
	if err != nil {
		t.Fatal(err)
	}
	succeed(e.SQL("SELECT 'appended'").Write(t.Context(), root, frame.Append(), frame.Format("text")))(t)
	lines := e.Read("text", nil, root+"/**/*.txt").OrderBy("value")
	requireSame(t, "lines", rowsAs[string](t, lines), []string{"appended", "staged"})
}
