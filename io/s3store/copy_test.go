package s3store_test

import (
	"strings"
	"testing"

	"github.com/keel/keel/frame"
	"github.com/keel/keel/io/s3store"
	"github.com/keel/keel/io/storage"
	"github.com/keel/keel/table"
)

// wrapped is a store as a program might wrap it, to log its calls.
type wrapped struct {
	storage.Store
	storage.Copier
}

func TestRetiringAndRestoringAFileSendsNoneOfItsBytes(t *testing.T) {
	for name, test := range map[string]struct{ inParts, isWrapped bool }{
		"whole": {}, "in parts": {inParts: true}, "through a wrapper": {isWrapped: true},
	} {
		t.Run(name, func(t *testing.T) {
			const rows, part = 100_000, 100 << 10
			b, s3 := newBucket(t, map[string]string{}), s3store.New()
			if test.inParts {
				s3store.CopyInParts(t, part)
			}
			var store storage.Store = s3
			if test.isWrapped {
				store = wrapped{s3, s3}
			}
			e, err := frame.NewEngine(frame.WithStore("s3", store))
			if err != nil {
				t.Fatal(err)
			}
			defer e.Close()
			// Hashes do not compress, so the file has at least 8 bytes a row. All else that a step sends is far less.
			sends := func(step string, least, most int, work func() (table.Result, error)) {
				t.Helper()
				b.transferred = 0
				if _, err := work(); err != nil {
					t.Fatal(err)
				}
				if b.transferred < least || b.transferred > most {
					t.Errorf("%s passed %d bytes through the client, want from %d to %d", step, b.transferred, least, most)
				}
			}
			organize := func(count int64) func() (table.Result, error) {
				hashes := e.Range(0, count).SelectExpr("id", "xxhash64(id) AS hash")
				return func() (table.Result, error) {
					return hashes.Organize(t.Context(), "s3://b/t", table.Layout{Key: []string{"id"}}, frame.Overwrite())
				}
			}
			organized := e.OrganizedTable("s3://b/t")
			sends("writing", 8*rows, 100*rows, organize(rows))
			sends("retiring", 0, rows/2, organize(1))
			sends("restoring", 0, rows/2, func() (table.Result, error) { return organized.Restore(t.Context(), 1) })

			report, err := organized.Verify(t.Context(), table.Check{})
			if err != nil || len(report.Problems) > 0 || report.Rows != rows {
				t.Errorf("the restored table gives %+v, %v", report, err)
			}
			if (b.started > 0) != test.inParts || len(b.uploads) > 0 {
				t.Errorf("%d copies were made in parts, and %d are unfinished", b.started, len(b.uploads))
			}
		})
	}
}

func copyInParts(t *testing.T, from, to string) error {
	t.Helper()
	s3store.CopyInParts(t, 10)
	store := s3store.New()
	entry, err := store.Stat(t.Context(), "s3://b/"+from)
	if err != nil {
		t.Fatal(err)
	}
	return store.Copy(t.Context(), entry, "s3://b/"+to)
}

func TestACopyInPartsHasEveryByte(t *testing.T) {
	const text = "abcdefghijklmnopqrstuvwxyz0123456789"
	for _, size := range []int{10, 11, 19, 20, 21, len(text)} {
		b := newBucket(t, map[string]string{"a+b c": text[:size]})
		b.losesCompletions = size == len(text)
		if err := copyInParts(t, "a+b c", "to"); err != nil || b.objects["to"] != text[:size] {
			t.Errorf("the copy of %d bytes is %q, %v", size, b.objects["to"], err)
		}
	}
}

func TestACopyInPartsOfAnObjectThatChangesLeavesNothing(t *testing.T) {
	b := newBucket(t, map[string]string{"from": strings.Repeat("a", 30), "to": "old"})
	copied := 0
	b.beforePart = func() {
		copied++
		if copied == 2 {
			b.objects["from"] = strings.Repeat("b", 30)
		}
	}
	err := copyInParts(t, "from", "to")
	b.Lock()
	defer b.Unlock()
	if err == nil || b.objects["to"] != "old" || len(b.uploads) > 0 {
		t.Errorf("got %v, the target %q and %d unfinished uploads", err, b.objects["to"], len(b.uploads))
	}
}
