package dataset

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/io/marks"
	"github.com/keel/keel/internal/io/mounts"
	"github.com/keel/keel/io/storage"
)

// tableFolder is a folder that a listing came upon, and that keeps its own account of its files.
type tableFolder struct {
	store storage.Store
	name  string
	kind  marks.Table
}

// live returns the files without those of the table that hold no rows of it, or refuses a table where that is unknown.
func (t tableFolder) live(ctx context.Context, files []*file) ([]*file, error) {
	if !slices.ContainsFunc(files, t.holds) {
		return files, nil
	}
	switch t.kind {
	case marks.Organized:
		return files, nil
	case marks.Stream:
		committed, err := t.committedFiles(ctx)
		return list.Filter(files, func(f *file) bool { return !t.holds(f) || committed[path.Base(f.Name)] }), err
	case marks.Delta, marks.Iceberg:
		return nil, fault.Unsupported("reading the plain files of %s, which is %s: they also hold rows that were deleted or "+
			"replaced. Read that folder alone, with no schema and in no other format", t.name, t.kind)
	}
	return nil, fault.Unsupported("reading %s, which is %s: its files also hold rows that were deleted or replaced",
		t.name, t.kind)
}

// holds is false for a file that was named on its own, which is read whatever it lies in.
func (t tableFolder) holds(f *file) bool {
	if f.base == "" {
		return false
	}
	if _, ok := f.below(t.name); ok {
		return true
	}
	// A link may lead into the table.
	return slices.Contains(mounts.Above(f.store, f.base), t.name)
}

// committedFiles reads a streaming query's log: a file for each batch, of which every few repeats all before it.
func (t tableFolder) committedFiles(ctx context.Context) (map[string]bool, error) {
	folder := storage.Join(t.name, marks.StreamLog)
	batches, err := t.store.List(ctx, folder)
	if err != nil {
		return nil, listingError(folder, err)
	}
	numbers, first := map[string]int{}, 0
	for _, batch := range batches {
		text, isCompact := strings.CutSuffix(path.Base(batch.Name), ".compact")
		if number, err := strconv.Atoi(text); err == nil {
			numbers[batch.Name] = number
			if isCompact {
				first = max(first, number)
			}
		}
	}
	committed := map[string]bool{}
	for _, batch := range batches {
		if number, ok := numbers[batch.Name]; ok && number >= first {
			log := &file{Entry: batch, store: t.store}
			if err := log.use(ctx, func(f File) error { return readBatch(f, committed) }); err != nil {
				return nil, log.explain(err)
			}
		}
	}
	return committed, nil
}

// readBatch enters a batch's files by their own names, which are unique and still hold when the folder is moved.
func readBatch(f File, committed map[string]bool) error {
	text := bufio.NewReader(io.NewSectionReader(f, 0, f.Size))
	if version, _ := text.ReadString('\n'); strings.TrimSpace(version) != "v1" {
		return fmt.Errorf("a streaming query's log starts with v1, and not with %.20q", version)
	}
	for entries := json.NewDecoder(text); entries.More(); {
		var entry struct{ Path, Action string }
		if err := entries.Decode(&entry); err != nil {
			return err
		}
		name, err := url.PathUnescape(path.Base(entry.Path))
		if err != nil {
			return err
		}
		committed[name] = entry.Action != "delete"
	}
	return nil
}
