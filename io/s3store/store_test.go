package s3store_test

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/io/s3store"
)

func newEngine(t *testing.T) *frame.Engine {
	t.Helper()
	e, err := frame.NewEngine(frame.WithStore("s3", s3store.New()))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = e.Close() })
	return e
}

// requireRows compares the rows of a folder of text files, which are given in order with spaces between them.
func requireRows(t *testing.T, e *frame.Engine, folder, want string) {
	t.Helper()
	var out strings.Builder
	if err := e.Read("text", nil, folder).OrderBy("value").Print(t.Context(), &out, frame.PrintCSV); err != nil {
		t.Fatal(err)
	}
	if got := strings.Join(strings.Fields(out.String())[1:], " "); got != want {
		t.Fatalf("%s has %q, want %q", folder, got, want)
	}
}

func overwrite(t *testing.T, e *frame.Engine, folder string) {
	t.Helper()
	_, err := e.SQL("SELECT 'new' value").Write(t.Context(), folder, frame.Format("text"), frame.Overwrite())
	if err != nil {
		t.Fatal(err)
	}
	requireRows(t, e, folder, "new")
}

func TestKeysWithEmptyPartsAreReadAndReplaced(t *testing.T) {
	b := newBucket(t, map[string]string{"t/a.txt": "1", "t//b.txt": "2", "t///c.txt": "3", "t//": "", "u.txt": "4"})
	e := newEngine(t)
	requireRows(t, e, "s3://b/t", "1 2 3")
	requireRows(t, e, "s3://b/t//b.txt", "2")
	overwrite(t, e, "s3://b/t")
	if b.objects["u.txt"] != "4" {
		t.Errorf("the keys are %q", b.keys())
	}
}

func TestListedNamesStayInTheirFolder(t *testing.T) {
	newBucket(t, map[string]string{"t/../a": "1", "t/./b": "2", "t//c": "3"})
	store := s3store.New()
	folders, err := store.List(t.Context(), "s3://b/t")
	if err != nil || len(folders) != 3 {
		t.Fatal(folders, err)
	}
	for _, folder := range folders {
		files, err := store.List(t.Context(), "s3://b/"+path.Join("t", path.Base(folder.Name)))
		if err != nil || len(files) != 1 || files[0].IsFolder {
			t.Errorf("%s holds %v, %v", folder.Name, files, err)
		}
	}
}

func TestAnEmptyObjectDoesNotHideItsFolder(t *testing.T) {
	newBucket(t, map[string]string{"t": "", "t/k=1": "", "t/k=1/": "", "t/k=1/a.txt": "1", "empty": ""})
	store := s3store.New()
	requireRows(t, newEngine(t), "s3://b/t", "1,1")
	if entries, err := store.List(t.Context(), "s3://b/t"); err != nil || len(entries) != 1 || !entries[0].IsFolder {
		t.Errorf("the folder holds %v, %v", entries, err)
	}
	if entry, err := store.Stat(t.Context(), "s3://b/empty"); err != nil || entry.IsFolder {
		t.Errorf("an empty file is %v, %v", entry, err)
	}
	for _, name := range []string{"t/k=1/a.txt", "t/k=1"} {
		if err := store.Delete(t.Context(), "s3://b/"+name); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := store.Stat(t.Context(), "s3://b/t/k=1"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a deleted folder gives %v", err)
	}
}

// A table's readers follow a file that has moved, and so must be able to tell that it is gone.
func TestAnOpenObjectThatIsDeletedIsMissingAndNotReplaced(t *testing.T) {
	b := newBucket(t, map[string]string{"a": "old"})
	reader, err := s3store.New().Open(t.Context(), "s3://b/a")
	if err != nil {
		t.Fatal(err)
	}
	b.objects["a"] = "new"
	if _, err := reader.ReadAt(make([]byte, 3), 0); err == nil || !strings.Contains(err.Error(), "replaced") {
		t.Errorf("a replaced object gives %v", err)
	}
	delete(b.objects, "a")
	if _, err := reader.ReadAt(make([]byte, 3), 0); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a deleted object gives %v", err)
	}
}

func TestKeysAreTheNames(t *testing.T) {
	b := newBucket(t, map[string]string{})
	_, err := newEngine(t).SQL("SELECT 'x' value, explode(array('so..', 'a+b c')) k").SplitBy(expr.Col("k")).
		Write(t.Context(), "s3://b/t/k={k}", frame.Format("text"))
	if err != nil {
		t.Fatal(err)
	}
	for _, folder := range []string{"t/k=so..", "t/k=a+b c"} {
		if !slices.ContainsFunc(b.keys(), func(key string) bool { return path.Dir(key) == folder }) {
			t.Errorf("%s is not among %q", folder, b.keys())
		}
	}
}

func TestEscapedKeysOfTheFirstRelease(t *testing.T) {
	b := newBucket(t, map[string]string{"t/k=so..__0x2f__a.txt": "1", "t/k=so../b.txt": "2", "t/k=z/c__0x9__.txt": "3"})
	e := newEngine(t)
	requireRows(t, e, "s3://b/t", "1,so.. 2,so.. 3,z")
	requireRows(t, e, "s3://b/t/k=z/c\t.txt", "3")
	if err := s3store.New().CreateIfAbsent(t.Context(), "s3://b/t/k=so../a.txt", nil); !errors.Is(err, fs.ErrExist) {
		t.Errorf("a second file of the name gives %v", err)
	}
	overwrite(t, e, "s3://b/t/k=so..")
	if _, ok := b.objects["t/k=so..__0x2f__a.txt"]; ok {
		t.Errorf("the keys are %q", b.keys())
	}
}

func TestABucketInAnotherRegion(t *testing.T) {
	newBucket(t, map[string]string{"t/a.txt": "1"}).region = "eu-north-1"
	e := newEngine(t)
	requireRows(t, e, "s3://b/t", "1")
	overwrite(t, e, "s3://b/t")
}

func TestWithoutCredentials(t *testing.T) {
	b := newBucket(t, map[string]string{"t/a.txt": "1"})
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "")
	_, err := s3store.New().Stat(t.Context(), "s3://b/t")
	if err == nil || !strings.Contains(err.Error(), "no credentials were found") {
		t.Errorf("a private bucket gives %v", err)
	}
	b.isPublic = true
	requireRows(t, newEngine(t), "s3://b/t", "1")

	config := filepath.Join(t.TempDir(), "config")
	if err := os.WriteFile(config, []byte("[default]\ncredential_process = exit 1\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("AWS_CONFIG_FILE", config)
	_, err = s3store.New().Stat(t.Context(), "s3://b/t")
	if err == nil || !strings.Contains(err.Error(), "credential_process") {
		t.Errorf("credentials that fail give %v", err)
	}
}
