package iceberg

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/lazy"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/io/folderops"
	"github.com/keel/keel/internal/io/mounts"
	"github.com/keel/keel/io/storage"
)

const metadataFolder, hintName = "metadata", "version-hint.text"

// IsMetadataFile reports whether a path is named as a table's metadata files are.
func IsMetadataFile(name string) bool {
	return strings.HasSuffix(strings.TrimSuffix(name, ".gz"), ".metadata.json")
}

var versionName = lazy.Regexp(`^(?:v(\d+)|(\d+)-[-0-9a-f]+)(?:\.gz)?\.metadata\.json(?:\.gz)?$`)

// versionFile is a metadata file in a table's folder.
type versionFile struct {
	storage.Entry
	number int64
	// isCommit is set for a name such as v3.metadata.json, which a file gets only by being committed. A catalog writes
	// one such as 00003-….metadata.json first, and may then fail to make it current.
	isCommit bool
}

// currentFile finds the metadata file that is current, where the folder shows that.
func (t *Table) currentFile() (string, error) {
	if IsMetadataFile(t.path) {
		return t.path, nil
	}
	folder := folderops.At(t.job, t.store, storage.Join(t.path, metadataFolder))
	entries, err := folder.List("")
	if err != nil {
		return "", err
	}
	files := versionFiles(entries)
	if len(files) == 0 {
		return "", fault.New("PATH_NOT_FOUND", "%s is not an Iceberg table: it has no file %s/*.metadata.json",
			fault.HidePasswords(t.path), metadataFolder)
	}
	newest, commits := files[len(files)-1], list.Filter(files, func(f versionFile) bool { return f.isCommit })
	if len(files) == 1 || len(commits) == len(files) {
		return folder.Path(newest.Name), nil // a hint is written after its commit, and so may lag
	}
	hint, err := folder.Read(hintName)
	if folderops.UnlessMissing(err) != nil {
		return "", err
	}
	if hinted := hintedFiles(files, strings.TrimSpace(string(hint))); len(hinted) == 1 && hinted[0] == newest &&
		!newest.isCommit {
		return folder.Path(newest.Name), nil
	}
	return "", fault.New("AMBIGUOUS_TABLE_VERSION",
		"only its catalog knows which metadata file of the Iceberg table %s is current, since no %s names the newest. "+
			"Read it through the catalog, or give the path of a metadata file. The newest is %s",
		fault.HidePasswords(t.path), hintName, fault.HidePasswords(folder.Path(newest.Name)))
}

// versionFiles returns the metadata files among a folder's entries, the newest last.
func versionFiles(entries []storage.Entry) (files []versionFile) {
	for _, entry := range entries {
		if parts := versionName().FindStringSubmatch(entry.Name); parts != nil && !entry.IsFolder {
			if number, err := strconv.ParseInt(parts[1]+parts[2], 10, 64); err == nil {
				files = append(files, versionFile{entry, number, parts[1] != ""})
			}
		}
	}
	// A table that moves into a catalog starts its numbers again.
	rank := map[bool]int{false: 1}
	slices.SortStableFunc(files, func(a, b versionFile) int {
		return cmp.Or(rank[a.isCommit]-rank[b.isCommit], cmp.Compare(a.number, b.number), a.Modified.Compare(b.Modified))
	})
	return files
}

// hintedFiles takes a number, or a file's name with or without its endings.
func hintedFiles(files []versionFile, hint string) []versionFile {
	number, err := strconv.ParseInt(hint, 10, 64)
	return list.Filter(files, func(f versionFile) bool {
		return err == nil && f.number == number || f.Name == hint || strings.HasPrefix(f.Name, hint+".")
	})
}

// places turns the paths that a table records into those from which its files are read.
type places struct {
	// recorded is the table's location, and actual the folder in which it was found. Both end in a slash, or are empty.
	recorded, actual string
}

// placesOf lets a table that was copied or moved be read where it lies now, if a file of its snapshot is there. Files
// never change and their names are unique, so the rows are the same.
func placesOf(ctx context.Context, store storage.Store, m *metadata, sample string) places {
	folder := folderops.Parent(m.file)
	if path.Base(folder) != metadataFolder || m.Location == "" {
		return places{}
	}
	moved := places{strings.TrimRight(mounts.Plain(m.Location), "/") + "/", strings.TrimSuffix(folder, metadataFolder+"/")}
	if moved.recorded == moved.actual || !strings.HasPrefix(mounts.Plain(sample), moved.recorded) {
		return places{}
	}
	if _, err := store.Stat(ctx, moved.of(sample)); err != nil {
		return places{}
	}
	return moved
}

func (p places) of(name string) string {
	if below, ok := strings.CutPrefix(mounts.Plain(name), p.recorded); ok && p.recorded != "" {
		return p.actual + below
	}
	return name
}
