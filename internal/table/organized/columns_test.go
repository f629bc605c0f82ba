package organized_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/keel/keel/table"
	"github.com/keel/keel/types"
)

func TestAColumnWidensOnlyToATypeThatHoldsAllItsValues(t *testing.T) {
	point := func(fields ...types.Field) types.Type { return types.Array(types.Struct(fields...)) }
	x, y := types.Field{Name: "x", Type: types.Long}, types.Field{Name: "y", Type: types.String}
	for _, c := range []struct {
		value string
		to    types.Type
		want  string
	}{
		{"-7Y", types.Long, "-7"},
		{"-7", types.Decimal(12, 2), "-7.00"},
		{"-7", types.Double, "-7.0"},
		{"1.5F", types.Double, "1.5"},
		{"-19.99", types.Decimal(30, 4), "-19.9900"},
		{"DATE '2024-05-01'", types.TimestampNTZ, "2024-05-01 00:00:00"},
		{"array(named_struct('x', 1))", point(x, y), "[{1, null}]"},
		{"7L", types.Int, ""},
		{"7L", types.Double, ""},
		{"7", types.Decimal(10, 1), ""},
		{"7", types.String, ""},
		{"19.99", types.Decimal(30, 1), ""},
		{"array(named_struct('x', 1))", point(y), ""},
	} {
		s := newStock(t, "id, v, tags", "(1, "+c.value+", map('a', array(1)))")
		r, err := s.WidenColumn(t.Context(), "V", c.to)
		if c.want == "" {
			s.refused("NOT_SUPPORTED_CHANGE_COLUMN", "`v`")(r, err)
			continue
		}
		must(r, err)(t)
		s.holds("{1, " + c.want + ", {a -> [1]}}")
	}
}

func TestAChangeOfColumnsBlessesNoDamage(t *testing.T) {
	tbl, path := newOrganized(t, start(t), accounts(8), table.Layout{Key: []string{"id"}, Compression: "none"})
	file := must(filepath.Glob(path + "/*.parquet"))(t)[0]
	content := must(os.ReadFile(file))(t)
	content[40]++
	must(0, os.WriteFile(file, content, 0o666))(t)
	if _, err := tbl.RenameColumn(t.Context(), "rank", "place"); err == nil {
		t.Error("a damaged file got a new checksum")
	}
}

func TestColumnsThatTheLayoutNeedsStay(t *testing.T) {
	layout := table.Layout{
		Key: []string{"id"}, PartitionBy: []string{"day"}, OrderBy: "rank", NotNull: []string{"balance"},
	}
	tbl, _ := newOrganized(t, start(t), accounts(8), layout)
	for name, role := range map[string]string{"id": "key", "day": "partitions", "rank": "orders"} {
		_, err := tbl.DropColumns(t.Context(), name)
		requireError(t, err, "INVALID_TABLE_LAYOUT", role)
	}
	_, err := tbl.RenameColumn(t.Context(), "rank", "DAY")
	requireError(t, err, "COLUMN_ALREADY_EXISTS", "")
	must(tbl.DropColumns(t.Context(), "balance"))(t)
	requireSound(t, tbl)
}

func TestAFeedChangesColumnsWhereItIsAllowedTo(t *testing.T) {
	s := newStock(t, "id, units, price, phone", "(1, 5, 1.5, 'x'), (2, 6, 2.5, 'y')")
	how := with(bySeq, func(f *table.Feed) {
		f.AddColumns, f.WidenColumns, f.DropColumns = true, true, true
		f.RenameColumns = map[string]string{"units": "amount"}
	})
	header := "op,id,amount,price,note,seq"
	s.refused("INVALID_CHANGE_FEED.MISSING_KEY", "id=3")(s.mergeFile(how, "a.csv", header, "U,3,5000000000,1.5,new,10"))
	s.holds("{1, 5, 1.5, x} {2, 6, 2.5, y}")
	r := must(s.mergeFile(how, "a.csv", header, "U,1,5000000000,9.5,new,10"))(t)
	if r.Version != 2 || r.FilesWritten != 1 {
		t.Errorf("got %+v", r)
	}
	s.holds("{1, 5000000000, 9.5, new} {2, 6, 2.5, null}")
	want := "id int, amount bigint, price decimal(2,1), note string"
	// Neither deletes nor a batch from before a column was added drop it.
	must(s.mergeFile(how, "b.csv", "op,id,seq", "D,1,20"))(t)
	must(s.mergeFile(how, "c.csv", "op,id,amount,price,seq", "U,2,7,2.5,5"))(t)
	s.holds("{2, 7, 2.5, null}")
	if got := must(s.Read().Schema(t.Context()))(t).String(); got != want {
		t.Errorf("the columns are %s, want %s", got, want)
	}
}

func TestChangesFromBeforeARenameKeepTheirColumn(t *testing.T) {
	s := newStock(t, "id, code, units", "(1, 'a', 1), (2, 'b', 2), (3, 'c', 3)")
	how := with(partial, func(f *table.Feed) { f.RenameColumns = map[string]string{"code": "Label"} })
	must(s.mergeFile(how, "a.jsonl", `{"op":"U","id":1,"seq":1,"code":null}`, `{"op":"U","id":2,"seq":5,"label":"new"}`,
		`{"op":"U","id":3,"seq":6,"units":30}`))(t)
	s.holds("{1, null, 1} {2, new, 2} {3, c, 30}")
	must(s.mergeFile(how, "b.csv", "op,id,code,seq", "U,2,old,2", "U,3,007,3"))(t)
	s.holds("{1, null, 1} {2, new, 2} {3, 007, 30}")
	s.refused("INVALID_CHANGE_FEED", "both `code`")(s.mergeFile(how, "c.csv", "op,id,code,label,seq", "U,1,x,y,9"))
	how.RenameColumns = map[string]string{"label": "units", "units": "label"}
	s.refused("INVALID_PARAMETER_VALUE", "ALTER TABLE")(s.mergeFile(how, "d.csv", "op,id,units,seq", "U,1,1,9"))
}

func TestAnOldChangeBesideANewDeleteDropsNoColumn(t *testing.T) {
	s := newStock(t, "id, units", "(1, 5), (2, 6)")
	how := with(upsertBySeq, func(f *table.Feed) { f.AddColumns, f.DropColumns = true, true })
	must(s.mergeFile(how, "a.csv", "op,id,units,note,seq", "U,1,7,kept,200"))(t)
	must(s.mergeFile(how, "b.csv", "op,id,units,seq", "U,1,6,100", "D,2,,300"))(t)
	s.holds("{1, 7, kept}")
}
