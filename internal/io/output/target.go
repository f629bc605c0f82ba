package output

// This file alone decides what a target may be, and which of its files a write may remove.

import (
	"cmp"
	"context"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/io/commit"
	"github.com/keel/keel/internal/io/layout"
	"github.com/keel/keel/internal/io/marks"
	"github.com/keel/keel/internal/io/mounts"
	"github.com/keel/keel/io/storage"
)

// CheckTarget fails if the folder is, or lies within, a table that keeps its own account of its files.
func CheckTarget(job *exec.Job, store storage.Store, folder string) error {
	folders := append([]string{folder}, mounts.Above(store, folder)...)
	return job.IO(len(folders), func(ctx context.Context, i int) error {
		return refuseTable(folders[i], marks.TableAt(ctx, store, folders[i]))
	})
}

func refuseTable(folder string, table marks.Table) error {
	switch table {
	case marks.None:
		return nil
	case marks.Organized:
		return fault.New("ORGANIZED_TABLE_WRITE",
			"%s is an organized table, and this would change its files without its map. "+
				"Append to the table as a whole, merge into it, organize it again with overwrite, or write elsewhere", folder)
	}
	return fault.New("UNSUPPORTED_FEATURE.TABLE_OPERATION",
		"%s is %s, and a plain write would damage it. Write elsewhere", folder, table)
}

func notReplaceable(folder, format string, args ...any) error {
	return fault.New("UNSUPPORTED_OVERWRITE.PATH", "%s is not replaced, since "+format+
		". Name a folder that holds only one dataset", append([]any{folder}, args...)...)
}

// checkPlace refuses to empty a folder that is named by mistake far more often than on purpose.
func checkPlace(ctx context.Context, store storage.Store, folder string) error {
	above := mounts.Above(store, folder)
	if len(above) == 0 {
		return notReplaceable(folder, "it is the root of a bucket or of the file system")
	}
	for _, place := range append(above, folder) {
		if what := foreign[path.Base(place)]; what != "" {
			return notReplaceable(folder, "%s is %s", place, what)
		}
	}
	if namer, ok := store.(storage.Namer); ok {
		home, _ := namer.Home(ctx, above[len(above)-1]) // a user may have none
		if strings.HasPrefix(home+"/", folder+"/") {
			return notReplaceable(folder, "it is or holds the home directory")
		}
	}
	folder, isLocal := mounts.LocalPath(store, folder)
	if !isLocal {
		return nil
	}
	home, _ := os.UserHomeDir() // without one, this is the working directory again
	for _, place := range []struct{ name, path string }{{"working", "."}, {"home", home}} {
		rest, err := filepath.Rel(mounts.Resolved(folder), mounts.Resolved(place.path))
		if err == nil && filepath.IsLocal(rest) {
			return notReplaceable(folder, "it is or holds the %s directory", place.name)
		}
	}
	return nil
}

// checkTop fails if what lies directly in the target does not allow the change.
func (s *staging) checkTop(c change, entries []storage.Entry) error {
	isContent := func(e storage.Entry) bool { return !commit.IsBookkeeping(e.Name) }
	switch {
	case c.mode == FailIfPresent && slices.ContainsFunc(entries, isContent):
		return fault.New("PATH_ALREADY_EXISTS", "%s already exists and is not empty. To write there, "+
			"choose to overwrite or append (--overwrite, --append)", s.Root)
	case c.mode != Overwrite:
		return nil
	}
	err := checkReplaceable(s.Folder, ".", ".", entries)
	if err != nil || c.isTable || c.outputs != nil && len(c.outputs.levels) > 0 && c.outputs.levels[0].column == "" {
		return err
	}
	// Plain folders are replaced only by a write that makes such folders. Otherwise the path has likely lost its end.
	for _, entry := range entries {
		if entry.IsFolder && marks.IsData(entry.Name) && marks.IsPlainFolder(entry.Name) && !s.isLink(entry.Name) {
			if inside, err := s.List(entry.Name); err != nil {
				return err
			} else if len(inside) > 0 {
				const reason = "its rows lie in folders such as %s, as if the last part of its path were empty"
				return cmp.Or(s.graverReason(), notReplaceable(s.Root, reason, entry.Name))
			}
		}
	}
	return nil
}

// graverReason looks through the top of a target that is refused anyway, for a table or the like that the user should
// hear of.
func (s *staging) graverReason() error {
	const mostFolders = 200
	for folders, i := []string{"."}, 0; i < min(len(folders), mostFolders); i++ {
		entries, _ := s.List(folders[i]) // the first reason still stands
		table := marks.TableIn(s.Ctx, s.Store, s.Path(folders[i]), entries)
		if err := refuseTable(s.Path(folders[i]), table); err != nil {
			return err
		}
		if err := checkReplaceable(s.Folder, ".", folders[i], entries); err != nil {
			return err
		}
		for _, entry := range entries {
			if entry.IsFolder && marks.IsData(path.Base(entry.Name)) && !s.isLink(entry.Name) {
				folders = append(folders, entry.Name)
			}
		}
	}
	return nil
}

// fate is what becomes of an entry in a folder whose rows are replaced.
type fate uint8

const (
	// kept is for a hidden entry that says nothing of the rows.
	kept fate = iota
	removed
	// refused is for what no write of rows leaves, and so shows the folder to be something else.
	refused
)

var (
	compressed = regexp.MustCompile(`(?i)\.(gz|zstd?|bz2|lz4|lzo|snappy|deflate|xz)$`)
	// Hive's files have no extension, and a number after a dot is none.
	dataExtension = regexp.MustCompile(`(?i)^(|\.c?\d+|\.(parquet|parq|pq|orc|avro|arrows?|feather|ipc|` +
		`[ctp]sv|tab|jsonl?|ndjson|txt|text|dat|data|bin|log|out|seq|tmp))$`)

	// Side files describe the data beside them, and go with it.
	sideFiles        = []string{commit.SuccessName, "_metadata", "_common_metadata", ".DS_Store"}
	sideFilePrefixes = []string{layout.FilePrefix, marks.ColumnPrefix, "_started_", "_committed_"}
	sideFileSuffixes = []string{".crc", "_$folder$"}

	// foreign has the hidden folders of things that are worth more than any output.
	foreign = map[string]string{
		".git": "a repository", ".hg": "a repository", ".svn": "a repository", "_catalog": "the catalog of a warehouse",
	}
)

func fateOf(entry storage.Entry) fate {
	name := path.Base(entry.Name)
	switch {
	case foreign[name] != "":
		return refused
	case marks.IsData(name):
		extension := path.Ext(compressed.ReplaceAllString(name, ""))
		if entry.IsFolder || strings.HasPrefix(name, "part-") || dataExtension.MatchString(extension) {
			return removed
		}
		return refused
	case entry.IsFolder:
		return kept
	case slices.Contains(sideFiles, name),
		slices.ContainsFunc(sideFilePrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }),
		slices.ContainsFunc(sideFileSuffixes, func(suffix string) bool { return strings.HasSuffix(name, suffix) }):
		return removed
	}
	return kept
}

// checkReplaceable refuses to replace the rows of a folder whose entries are not those of one dataset. Top is the
// folder that the write names, which is this one or lies above it.
func checkReplaceable(f *commit.Folder, top, folder string, entries []storage.Entry) error {
	var mix marks.Mix
	for _, entry := range entries {
		name := path.Base(entry.Name)
		if fateOf(entry) == refused {
			what := cmp.Or(foreign[name], "no data file")
			return notReplaceable(f.Path(top), "it holds %s, which is %s", f.Path(entry.Name), what)
		}
		if name == commit.SuccessName && folder != top && !marks.IsPartition(path.Base(folder)) {
			return notReplaceable(f.Path(top), "%s in it is the output of a write of its own", f.Path(folder))
		}
		if marks.IsData(name) && (entry.IsFolder || entry.Size > 0) {
			mix.Add(name, entry.IsFolder)
		}
	}
	if stray, beside := mix.Stray(); stray != "" {
		return notReplaceable(f.Path(top), "the folder %s lies beside %s, and may be no part of the rows",
			f.Path(path.Join(folder, stray)), beside)
	}
	return nil
}
