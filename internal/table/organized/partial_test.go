package organized_test

import (
	"testing"

	"github.com/keel/keel/table"
)

var partial = with(upsertBySeq, func(f *table.Feed) { f.Partial = true })

func TestAPartialUpdateLeavesWhatItOmits(t *testing.T) {
	s := newStock(t, "id, title, body", "(1, 'one', 'long'), (2, 'two', 'long'), (3, 'three', 'long')")
	how := table.Feed{OpColumn: "op", Partial: true}
	must(s.mergeFile(how, "a.jsonl", `{"op":"U","id":1,"title":"uno"}`, `{"op":"U","id":2,"body":null}`,
		`{"op":"D","id":3}`, `{"op":"I","id":3,"title":"tres"}`))(t)
	s.holds("{1, uno, long} {2, two, null} {3, tres, null}")
	must(s.mergeFile(how, "b.csv", "op,id,body", "U,1,longer"))(t)
	s.holds("{1, uno, longer} {2, two, null} {3, tres, null}")
}

func TestALatePartialUpdateSetsWhatNoNewerOneDid(t *testing.T) {
	s := newStock(t, "id, title, body", "(1, 'one', 'long')")
	must(s.mergeFile(partial, "a.csv", "op,id,title,seq", "U,1,700,700"))(t)
	late := []string{"op,id,title,body,seq", "U,1,600,600,600"}
	if r := must(s.mergeFile(upsertBySeq, "b.csv", late...))(t); r.Updated != 1 || r.Skipped != 0 {
		t.Errorf("got %+v", r)
	}
	if r := must(s.mergeFile(partial, "c.csv", append(late, "U,1,500,500,500")...))(t); r.Updated != 0 || r.Skipped != 2 {
		t.Errorf("got %+v", r)
	}
	s.holds("{1, 700, 600}")
}

func TestAStructGivenInPartIsRefused(t *testing.T) {
	s := newStock(t, "id, size", "(1, named_struct('width', 1, 'height', 2))")
	s.refused("INVALID_CHANGE_FEED.OMITTED_COLUMN", "`size`")(
		s.mergeFile(partial, "a.jsonl", `{"op":"U","id":1,"seq":1,"size":{"width":3}}`))
	must(s.mergeFile(partial, "b.jsonl", `{"op":"U","id":1,"seq":1}`, `{"op":"I","id":2,"seq":1,"size":{"width":3}}`))(t)
	s.holds("{1, {1, 2}} {2, {3, null}}")
}

func TestALatePartialUpdateSetsAColumnThatIsNewToTheTable(t *testing.T) {
	adding := with(partial, func(f *table.Feed) { f.AddColumns = true })
	batches := [][]string{
		{"op,id,title,seq", "U,1,700,700", "I,2,700,700", "U,3,700,700"},
		{"op,id,seq", "D,2,640"},
		{"op,id,body,seq", "U,1,six,600", "U,2,six,600"},
		{"op,id,body,seq", "U,1,five,500", "U,3,five,500"},
	}
	for _, order := range [][]int{{0, 1, 2, 3}, {3, 2, 1, 0}, {1, 0, 3, 2}, {2, 0, 3, 1, 2}} {
		s := newStock(t, "id, title", "(1, 'one'), (2, 'two'), (3, 'three')")
		for _, at := range order {
			must(s.mergeFile(adding, "a.csv", batches[at]...))(t)
		}
		s.holds("{1, 700, six} {2, 700, null} {3, 700, five}")
	}
}

func TestALatePartialUpdateIsRefusedOnceItsKeyHasExpired(t *testing.T) {
	s := newStock(t, "id, title, body, seq", "(1, 'one', 'long', 0)")
	must(s.mergeFile(partial, "a.csv", "op,id,title,seq", "U,1,700,700"))(t)
	must(s.ExpireSequences(t.Context(), 0))(t)
	refuse := func() {
		for _, how := range []table.Feed{partial, upsertBySeq} {
			s.refused("INVALID_CHANGE_FEED.EXPIRED_SEQUENCE", "id=1")(
				s.mergeFile(how, "b.csv", "op,id,title,body,seq", "U,1,600,600,600"))
		}
	}
	refuse()
	must(s.mergeFile(partial, "a.csv", "op,id,title,seq", "U,1,800,800"))(t)
	refuse()
}
