package folderops_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"testing"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/io/folderops"
	"github.com/keel/keel/io/storage"
)

// bare has none of the optional abilities, so it moves by copying.
type bare struct{ storage.Store }

// declining is a store that copies some files itself, but none of these.
type declining struct{ storage.Store }

func (declining) Copy(context.Context, storage.Entry, string) error { return errors.ErrUnsupported }

// overtaken is a store on which another job finishes each move just as this one copies.
type overtaken struct{ storage.Store }

func (overtaken) Copy(ctx context.Context, from storage.Entry, to string) error {
	return errors.Join(storage.Local{}.Rename(ctx, from.Name, to), errors.New("the source has changed"))
}

func folderWith(t *testing.T, store storage.Store, content []byte, names ...string) folderops.Folder {
	job := exec.NewScheduler(1, 32<<20).Start(t.Context(), "test", settings.Default())
	t.Cleanup(func() { job.End(nil) })
	f := folderops.At(job, store, t.TempDir())
	for _, name := range names {
		if err := f.Write(name, content); err != nil {
			t.Fatal(err)
		}
	}
	return f
}

func requireExists(t *testing.T, f folderops.Folder, name string, want bool) {
	t.Helper()
	if got, err := f.Exists(name); got != want || err != nil {
		t.Fatalf("%T: %s exists: got %t and %v, want %t", f.Store, name, got, err, want)
	}
}

func TestAMoveCanBeRepeated(t *testing.T) {
	content := bytes.Repeat([]byte("keel!"), 300_000) // more than one read, and more than one buffer of a copy
	local := storage.Local{}
	for store, wantMoved := range map[storage.Store]bool{
		local: true, bare{local}: true, declining{local}: true, overtaken{local}: false,
	} {
		f := folderWith(t, store, content, "from")
		if moved, err := f.Move("from", "a/to"); moved != wantMoved || err != nil {
			t.Fatalf("%T: got %t and %v", store, moved, err)
		}
		if got, err := f.Read("from", "a/to"); !bytes.Equal(got, content) || err != nil {
			t.Fatalf("%T: read %d bytes, and %v", store, len(got), err)
		}
		if moved, err := f.Move("from", "b/to"); moved || err != nil {
			t.Fatalf("%T: of a file that is gone, got %t and %v", store, moved, err)
		}
		requireExists(t, f, "from", false)
		requireExists(t, f, "b", false)
	}
}

// copying copies within itself, and refuses to be read. If movesTo is set, the file moves there under its first copy.
type copying struct {
	storage.Store
	movesTo *string
}

func (copying) Open(context.Context, string) (storage.Reader, error) { return nil, errors.New("read") }

func (c copying) Copy(ctx context.Context, from storage.Entry, to string) error {
	if next := *c.movesTo; next != "" {
		*c.movesTo = ""
		return errors.Join(storage.Local{}.Rename(ctx, from.Name, next), errors.New("the source has changed"))
	}
	return os.Link(from.Name, to)
}

func TestACopyStaysInTheStoreAndFollowsItsFile(t *testing.T) {
	store := copying{storage.Local{}, new("")}
	f := folderWith(t, store, []byte("keel"), "second")
	*store.movesTo = f.Path("third")
	if err := f.Copy("to", 4, "first", "second", "third"); err != nil {
		t.Fatal(err)
	}
	if got, err := os.ReadFile(f.Path("to")); string(got) != "keel" || err != nil {
		t.Fatalf("the copy is %q, %v", got, err)
	}
	if err := f.Copy("other", 4, "first", "second"); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a missing file gives %v", err)
	}
	if err := f.Copy("other", 5, "third"); err == nil {
		t.Error("a file that was cut short is copied")
	}
	requireExists(t, f, "other", false)
}

func TestRemoveAllFollowsNoLink(t *testing.T) {
	f := folderWith(t, storage.Local{}, nil, "old/1", "old/deep/2", "kept/3")
	if err := os.Symlink(f.Path("kept"), f.Path("old/link")); err != nil {
		t.Skip(err)
	}
	for range 2 {
		if err := f.RemoveAll("old"); err != nil {
			t.Fatal(err)
		}
	}
	requireExists(t, f, "old", false)
	requireExists(t, f, "kept/3", true)
}

func TestRemoveIfEmptyStopsAtAFolderThatHoldsAnything(t *testing.T) {
	f := folderWith(t, storage.Local{}, nil, "a/1", "a/b/c/2")
	if err := f.Remove("a/b/c/2"); err != nil {
		t.Fatal(err)
	}
	f.RemoveIfEmpty("a/b/c")
	requireExists(t, f, "a/b", false)
	requireExists(t, f, "a/1", true)
}
