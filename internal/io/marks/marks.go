// Package marks tells by the names in a folder what it is. Readers and writers both go by it, so that they agree on
// which files are rows, and on which folders belong to something that keeps its own account of them.
package marks

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/keel/keel/internal/io/hive"
	"github.com/keel/keel/io/storage"
)

// IsData leaves out what Spark does, and the marks that Hadoop leaves for folders in object stores.
func IsData(name string) bool {
	isHidden := strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") && !strings.Contains(name, "=")
	return !isHidden && !strings.HasSuffix(name, "._COPYING_") && !strings.HasSuffix(name, "_$folder$")
}

// Table is a kind of folder whose rows are not simply those of all its files.
type Table string

// The kinds of table, as messages name them.
const (
	None      Table = ""
	Organized Table = "an organized table"
	Delta     Table = "a Delta Lake table"
	Iceberg   Table = "an Iceberg table"
	Hudi      Table = "a Hudi table"
	HiveACID  Table = "a transactional (ACID) Hive table"
	Stream    Table = "the output of a streaming query"
)

const (
	// StreamLog is the folder in which a streaming query lists the files that it has committed.
	StreamLog = "_spark_metadata"
	// firstVersion is the record of an organized table that is never deleted.
	firstVersion = "_keel/versions/00000000000000000001"
)

// logs has the folders that show a table of another system.
var logs = []string{"_delta_log", ".hoodie", "metadata", StreamLog}

var (
	icebergVersion = regexp.MustCompile(`^(v\d+|\d+-[-0-9a-f]+)(\.gz)?\.metadata\.json(\.gz)?$`)
	// Hive pads its numbers to seven digits, and a date has eight.
	hiveTransaction = regexp.MustCompile(`^(base_\d{7}|(delete_)?delta_\d{7}_\d{7}(_\d+)?)(_v\d+)?$`)
)

// TableIn returns what a folder's entries show it to be.
func TableIn(ctx context.Context, store storage.Store, folder string, entries []storage.Entry) Table {
	if hiveTransaction.MatchString(path.Base(folder)) {
		return HiveACID
	}
	for _, entry := range entries {
		if !entry.IsFolder {
			continue
		}
		if table := shownBy(ctx, store, folder, path.Base(entry.Name)); table != None {
			return table
		}
	}
	return None
}

// TableAt is like [TableIn] for a folder that may be too large to list, or be closed to this user.
func TableAt(ctx context.Context, store storage.Store, folder string) Table {
	if table := cmp.Or(TableIn(ctx, store, folder, nil), shownBy(ctx, store, folder, "_keel")); table != None {
		return table
	}
	for _, log := range logs {
		if table := shownByLog(ctx, store, folder, log); table != None {
			return table
		}
	}
	return None
}

// Is reports whether a folder is an organized, a Delta or an Iceberg table, whichever is asked, in one look or two.
func Is(ctx context.Context, store storage.Store, folder string, table Table) bool {
	if table == Organized {
		return shownBy(ctx, store, folder, "_keel") == table
	}
	if table == Iceberg && icebergVersion.MatchString(path.Base(folder)) {
		return true // a metadata file stands for its table
	}
	log, ok := map[Table]string{Delta: "_delta_log", Iceberg: "metadata"}[table]
	return ok && shownByLog(ctx, store, folder, log) == table
}

func shownByLog(ctx context.Context, store storage.Store, folder, log string) Table {
	// The last slash saves an object store the look for a file.
	if entry, _ := store.Stat(ctx, storage.Join(folder, log, "")); !entry.IsFolder {
		return None
	}
	return shownBy(ctx, store, folder, log)
}

func shownBy(ctx context.Context, store storage.Store, folder, name string) Table {
	switch name {
	case "_keel":
		if is, _ := IsOrganized(ctx, store, folder); is {
			return Organized
		}
	case "_delta_log":
		return Delta
	case ".hoodie":
		return Hudi
	case StreamLog:
		return Stream
	case "metadata":
		entries, _ := store.List(ctx, storage.Join(folder, name))
		if slices.ContainsFunc(entries, func(e storage.Entry) bool { return icebergVersion.MatchString(path.Base(e.Name)) }) {
			return Iceberg
		}
	}
	if hiveTransaction.MatchString(name) {
		return HiveACID
	}
	return None
}

// IsOrganized reports whether a path is the folder of an organized table.
func IsOrganized(ctx context.Context, store storage.Store, folder string) (bool, error) {
	_, err := store.Stat(ctx, storage.Join(folder, firstVersion))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return false, nil
	}
	return err == nil, err
}

// IsPartition reports whether a folder's name is name=value.
func IsPartition(name string) bool {
	_, _, ok := hive.ParseFolder(name)
	return ok
}

// Nameless is how an object store lists the folder between the two slashes of a key such as t//a.csv.
const Nameless = "(no name)"

// IsPlainFolder reports whether a folder's name says that it is something apart from what lies beside it.
func IsPlainFolder(name string) bool { return !isPartOfParent(name) && !IsPartition(name) }

// isPartOfParent also holds for the folders in which Hive writes the parts of a union.
func isPartOfParent(name string) bool {
	return name == Nameless || strings.HasPrefix(name, "HIVE_UNION_SUBDIR_")
}

// Mix collects the data in one folder. A dataset has at each level either plain folders, as a split makes them, or else
// files and partitions. Beside those, a plain folder may as well be a backup as more rows.
type Mix struct{ plain, other string }

// Add takes the name of a data file or of a folder.
func (m *Mix) Add(name string, isFolder bool) {
	if isFolder && IsPlainFolder(name) {
		m.plain = cmp.Or(m.plain, name)
	} else if !isPartOfParent(name) {
		m.other = cmp.Or(m.other, name)
	}
}

// Stray returns a plain folder and the file or partition that it lies beside, or nothing if the folder is not mixed.
func (m *Mix) Stray() (folder, beside string) {
	if m.plain == "" || m.other == "" {
		return "", ""
	}
	return m.plain, m.other
}
