package warehouse

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/io/storage"
)

func addDatabase(t *testing.T, c log, name string) {
	t.Helper()
	err := c.update(t.Context(), func(all *contents) error {
		all.Databases[name] = newDatabase()
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}

func wantDatabases(t *testing.T, c log, want int) {
	t.Helper()
	if contents, err := c.load(t.Context()); err != nil || len(contents.Databases) != want {
		t.Errorf("got %d databases and error %v, want %d", len(contents.Databases), err, want)
	}
}

func TestReadingLeavesNoTrace(t *testing.T) {
	warehouse := filepath.Join(t.TempDir(), "warehouse")
	c := newLog(storage.Local{}, warehouse)
	wantDatabases(t, c, 1)
	if err := c.update(t.Context(), func(*contents) error { return errUnchanged }); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(warehouse); err == nil {
		t.Error("the warehouse was made")
	}
}

func TestRacingChangesAreAllKept(t *testing.T) {
	c := newLog(storage.Local{}, t.TempDir())
	var writers sync.WaitGroup
	for writer := range 4 {
		writers.Go(func() {
			for i := range 8 {
				addDatabase(t, c, fmt.Sprint(writer, "_", i))
			}
		})
	}
	writers.Wait()
	wantDatabases(t, c, 33)
	if numbers, _ := c.numbers(t.Context()); len(numbers) != keptFiles {
		t.Errorf("the files %v are left, want %d", numbers, keptFiles)
	}
}

func TestChangeThatStallsUntilItsNumberIsFreeAgain(t *testing.T) {
	c := newLog(storage.Local{}, t.TempDir())
	others := sync.OnceFunc(func() {
		for i := range keptFiles + 2 {
			addDatabase(t, c, fmt.Sprint("other", i))
		}
	})
	err := c.update(t.Context(), func(all *contents) error {
		others()
		all.Databases["slow"] = newDatabase()
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	wantDatabases(t, c, keptFiles+4)
}

func TestUnreadableFiles(t *testing.T) {
	for content, class := range map[string]string{
		``:                              "CORRUPT_CATALOG",
		`{"version":1,"data`:            "CORRUPT_CATALOG",
		`{"version":1,"databases":{}}`:  "CORRUPT_CATALOG",
		`{"databases":[1],"version":3}`: "UNSUPPORTED_CATALOG_VERSION",
		`{"version":1,"databases":{"default":{"tables":{"t":null},"functions":{}}}}`: "CORRUPT_CATALOG",
	} {
		c := newLog(storage.Local{}, t.TempDir())
		if err := c.store.CreateIfAbsent(t.Context(), c.path(1), []byte(content)); err != nil {
			t.Fatal(err)
		}
		if _, err := c.load(t.Context()); !fault.HasClass(err, class) {
			t.Errorf("%s: got %v, want %s", content, err, class)
		}
	}
}
