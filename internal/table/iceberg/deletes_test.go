package iceberg_test

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/keel/keel/cluster"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/testing/testkit"
)

// history applies each commit to a plain list of rows, as it writes the files that say the same.
type history struct {
	*builder
	*testkit.Random
	live   []placedRow
	serial int64
}

type placedRow struct {
	row
	position
	spec int
}

// place is a partition of a spec.
type place struct {
	spec int
	part *string
}

func (h *history) anyPlace() place {
	return place{h.IntN(2), testkit.OneOf(h.Random, nil, new("a"), new("b"))}
}

func (p place) holds(r placedRow) bool {
	return p.spec == r.spec && (p.spec == 0 || reflect.DeepEqual(p.part, r.Part))
}

func (h *history) anyRows(at place, most int) (rows []row) {
	for range 1 + h.IntN(most) {
		h.serial++
		r := row{Name: testkit.OneOf(h.Random, nil, new("x"), new("")), Part: at.part, Serial: h.serial}
		if h.IntN(6) > 0 {
			r.Key = new(h.Int64N(6))
		}
		rows = append(rows, r)
	}
	return rows
}

// enter lists a file as new, or as one that a later rewrite of its manifest kept beside one that it removed.
func (h *history) enter(at place, sequence int64, file object) {
	if h.IntN(2) == 0 {
		h.addManifest(at.spec, sequence, added(file))
		return
	}
	gone := object{"content": file["content"], "file_path": "gone", "partition": file["partition"]}
	h.addManifest(at.spec, 1000, object{"status": 2, "sequence_number": 1, "data_file": gone},
		object{"status": 0, "sequence_number": sequence, "data_file": file})
}

// commit deletes by equality from earlier commits only, and by position from its own rows too.
func (h *history) commit(sequence int64) {
	at, ids := h.anyPlace(), testkit.OneOf(h.Random, []int{1}, []int{2, 1}, []int{1, 3})
	if h.IntN(3) > 0 {
		deletes := h.anyRows(at, 2)
		file := fileOf(h.builder, equalityDeletes, at.part, deletes)
		file["equality_ids"] = ids
		h.enter(at, sequence, file)
		keyOf := func(r row) []any { return list.Pick([]any{nil, r.Key, r.Name, r.Part}, ids) }
		h.live = slices.DeleteFunc(h.live, func(r placedRow) bool {
			return (at.spec == 0 || at.holds(r)) &&
				slices.ContainsFunc(deletes, func(d row) bool { return reflect.DeepEqual(keyOf(d), keyOf(r.row)) })
		})
	}
	for range 2 {
		at := h.anyPlace()
		rows := h.anyRows(at, 8)
		file := withKeyBounds(fileOf(h.builder, dataRows, at.part, rows), rows)
		h.enter(at, sequence, file)
		for i, r := range rows {
			h.live = append(h.live, placedRow{r, position{file["file_path"].(string), int64(i)}, at.spec})
		}
	}
	var deleted []position
	at = h.anyPlace()
	h.live = slices.DeleteFunc(h.live, func(r placedRow) bool {
		isDeleted := at.holds(r) && h.IntN(3) == 0
		if isDeleted {
			deleted = append(deleted, r.position)
		}
		return isDeleted
	})
	if deleted != nil {
		h.enter(at, sequence, fileOf(h.builder, positionDeletes, at.part, deleted))
	}
}

func (h *history) serials(keep func(row) bool) []string {
	kept := list.Filter(h.live, func(r placedRow) bool { return keep(r.row) })
	return spelled(list.Map(kept, func(r placedRow) []any { return []any{r.Serial} }))
}

func TestRandomHistoriesMatchAModel(t *testing.T) {
	engines := []*frame.Engine{
		newEngine(t), newEngine(t, frame.WithSetting("keel.test.batchRows", "2")),
		newEngine(t, frame.WithSetting("keel.test.forceSpill", "true"),
			frame.WithSetting("spark.sql.autoBroadcastJoinThreshold", "-1")),
		newEngine(t), newEngine(t, frame.WithCluster(cluster.InProcess())),
	}
	for seed := range 15 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			h := &history{builder: newBuilder(t), Random: testkit.NewRandom(seed)}
			for sequence := range int64(6) {
				h.commit(sequence + 1)
			}
			e := engines[seed%len(engines)]
			table := e.IcebergTable(h.finish(nil)).Read()
			requireRows(t, table.Select("serial"), h.serials(func(row) bool { return true })...)
			requireRows(t, table.Filter(e.Expr("part = 'a' AND (key < 2 OR key IS NULL)")).Select("serial"),
				h.serials(func(r row) bool { return r.Part != nil && *r.Part == "a" && (r.Key == nil || *r.Key < 2) })...)

			// The deletes still go by a column that was dropped.
			schemas := []object{schemaOf(0, columns...), schemaOf(1, column(5, "key", "string"), columns[3])}
			table = e.IcebergTable(h.finish(object{"schemas": schemas, "current-schema-id": 1})).Read()
			requireRows(t, table.Filter(expr.Col("key").IsNull()).Select("serial"), h.serials(func(row) bool { return true })...)
		})
	}
}

func TestPositionsSpareADataFileThatIsNewer(t *testing.T) {
	b := newBuilder(t)
	file := fileOf(b, dataRows, nil, []row{{Serial: 0}, {Serial: 1}, {Serial: 2}})
	b.addManifest(0, 2, added(file))
	for sequence := range int64(3) {
		deleted := []position{{file["file_path"].(string), sequence}}
		b.addManifest(0, sequence+1, added(fileOf(b, positionDeletes, nil, deleted)))
	}
	requireRows(t, newEngine(t).IcebergTable(b.finish(nil)).Read().Select("serial"), "0")
}

func TestDeletesByAFieldOfAStruct(t *testing.T) {
	e := sparksTables(t)
	// Spark deletes every row unless the query reads s.k.
	want := []string{"1 new", "2 mid", "2 old", "4 <nil>", "4 mid", "<nil> new"}
	requireRows(t, e.SQL("SELECT key, v FROM iceberg.equality"), want...)

	editMetadata(t, "equality", func(metadata object) {
		s := object{"type": "struct", "fields": []object{column(7, "z", "int")}}
		metadata["schemas"] = append(metadata["schemas"].([]any),
			schemaOf(9, column(1, "key", "long"), column(3, "v", "string"), column(4, "s", s)))
		metadata["current-schema-id"] = 9
	})
	requireRows(t, e.SQL("SELECT key, v FROM iceberg.equality WHERE s.z = 0"), want...)
}
