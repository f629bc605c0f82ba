// Package warehouse is the catalog that an engine keeps in a folder: databases, tables, views and functions.
//
// The folder _catalog holds numbered JSON files, each a whole copy of the catalog, and the highest number counts.
// A change creates the next file if it is absent, and starts over if another process was first. So changes are atomic
// and need no lock, on any store. A file's "version" is that of the format.
package warehouse

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/io/catalog"
	"github.com/keel/keel/io/storage"
)

const (
	logFolder     = "_catalog"
	formatVersion = 2
	// keptFiles is how many of the newest files are not deleted.
	keptFiles = 8
	// keptChanges is how many changes a file remembers.
	keptChanges = 256
)

// file is the stored form of a catalog.
type file struct {
	Version int `json:"version"`
	contents
	// Changes identifies the latest changes, this file's own first.
	Changes []string `json:"changes"`

	number int
}

// log is the numbered files of one warehouse. It keeps nothing in memory.
type log struct {
	store  storage.Store
	folder string
}

// newLog returns the log in a warehouse folder, which is not touched before the first change.
func newLog(store storage.Store, warehouse string) log {
	return log{store: store, folder: storage.Join(warehouse, logFolder)}
}

// load reads the current contents.
func (l log) load(ctx context.Context) (*contents, error) {
	newest, err := l.newest(ctx)
	return &newest.contents, err
}

// errUnchanged is returned by a change that finds nothing to do.
var errUnchanged = errors.New("nothing to change")

// update stores what change makes of the current contents. It may call change several times.
func (l log) update(ctx context.Context, change func(*contents) error) error {
	for ctx.Err() == nil {
		next, err := l.newest(ctx)
		if err != nil {
			return err
		}
		if err := change(&next.contents); errors.Is(err, errUnchanged) {
			return nil
		} else if err != nil {
			return err
		}
		if stored, err := l.commit(context.WithoutCancel(ctx), next); stored || err != nil {
			return err
		}
	}
	return ctx.Err()
}

// commit stores the file under the next number, and reports false if another change has that number.
func (l log) commit(ctx context.Context, next file) (bool, error) {
	id := rand.Text()[:12]
	next.number++
	next.Changes = append([]string{id}, next.Changes[:min(len(next.Changes), keptChanges-1)]...)
	content, err := json.Marshal(next)
	if err != nil {
		return false, err
	}
	if err := l.store.CreateIfAbsent(ctx, l.path(next.number), content); errors.Is(err, fs.ErrExist) {
		return false, nil
	} else if err != nil {
		return false, uncertain{fmt.Errorf("writing the catalog: %w", err)}
	}
	// The number is also free if its file was already deleted as old. Then the newest file has another past.
	newest, err := l.newest(ctx)
	if err != nil {
		return false, uncertain{err}
	}
	if newest.number-next.number >= keptChanges {
		return false, uncertain{fault.New("CONCURRENT_CATALOG_CHANGE",
			"so many other changes were made to %s meanwhile that it is unknown whether this one was", l.folder)}
	}
	l.deleteBefore(ctx, newest.number-keptFiles+1)
	return slices.Contains(newest.Changes, id), nil
}

// uncertain is a failure that leaves it open whether the change was stored.
type uncertain struct{ error }

func (u uncertain) Unwrap() []error { return []error{u.error, catalog.ErrUncertain} }

// deleteBefore ignores failures, since an old file does no harm and the next change tries again.
func (l log) deleteBefore(ctx context.Context, first int) {
	numbers, _ := l.numbers(ctx)
	for _, number := range numbers {
		if number < first {
			_ = l.store.Delete(ctx, l.path(number))
		}
	}
}

func (l log) path(number int) string {
	return storage.Join(l.folder, fmt.Sprintf("%012d.json", number))
}

func (l log) numbers(ctx context.Context) (numbers []int, err error) {
	entries, err := l.store.List(ctx, l.folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("reading the catalog: %w", err)
	}
	for _, entry := range entries {
		digits, isJSON := strings.CutSuffix(path.Base(entry.Name), ".json")
		if number, err := strconv.Atoi(digits); isJSON && err == nil {
			numbers = append(numbers, number)
		}
	}
	return numbers, nil
}

func (l log) newest(ctx context.Context) (file, error) {
	for missing := 0; ; {
		numbers, err := l.numbers(ctx)
		if len(numbers) == 0 {
			databases := map[string]*database{catalog.DefaultDatabase: newDatabase()}
			return file{Version: formatVersion, contents: contents{Databases: databases}}, err
		}
		// A file that vanishes was deleted as old, so there is a newer one.
		number := slices.Max(numbers)
		if newest, err := l.read(ctx, number); !errors.Is(err, fs.ErrNotExist) || number == missing {
			return newest, err
		}
		missing = number
	}
}

func (l log) read(ctx context.Context, number int) (file, error) {
	name := l.path(number)
	f := file{number: number}
	reader, err := l.store.Open(ctx, name)
	if err != nil {
		return f, fmt.Errorf("reading the catalog: %w", err)
	}
	defer reader.Close()
	content, err := io.ReadAll(io.NewSectionReader(reader, 0, math.MaxInt64))
	if err != nil {
		return f, fmt.Errorf("reading the catalog: %w", err)
	}
	// A field of the wrong type does not stop the decoder, so the version of a later format is still read.
	err = json.Unmarshal(content, &f)
	if f.Version > formatVersion {
		return f, fault.New("UNSUPPORTED_CATALOG_VERSION",
			"%s has format version %d, and this Keel reads up to version %d", name, f.Version, formatVersion)
	}
	if err == nil && !f.isWhole() {
		err = errors.New("a part is missing")
	}
	if err != nil {
		return f, fault.New("CORRUPT_CATALOG", "%s is damaged: %w. Delete it to return to the catalog before it", name, err)
	}
	f.upgrade()
	return f, nil
}

func (f file) isWhole() bool {
	for _, d := range f.Databases {
		if d == nil || d.Tables == nil || d.Functions == nil {
			return false
		}
		for _, t := range d.Tables {
			if t == nil || t.PartitionColumns < 0 || t.PartitionColumns >= len(t.Columns) ||
				t.View == nil && t.Location == "" || t.View != nil && len(t.View.Results) != len(t.Columns) {
				return false
			}
		}
	}
	return f.Version > 0 && f.Databases[catalog.DefaultDatabase] != nil
}
