package merge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/io/mounts"
	"github.com/keel/keel/internal/table/feed"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/io/storage"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/table"
	"github.com/keel/keel/types"
)

// feedFile is a file of a feed. The ledger of taken files has its name, stamp and hash.
type feedFile struct {
	storage.Entry
	store storage.Store
	// name is the same from any working directory.
	name string
	// stamp changes when the content may have, and hash when it has.
	stamp string
	hash  int64
	// known is the file's entry, if the table has taken a file of its name.
	known plans.Tuple
}

// newFiles narrows a read to the files that the table has not taken. It returns nil if there is none.
func (a *applying) newFiles(source plan.Node) (plan.Node, error) {
	read, ok := source.(plan.Read)
	if !ok || len(read.Paths) != 1 || read.Paths[0] == "-" {
		return nil, fault.New("INVALID_PARAMETER_VALUE",
			"new files can be told only in a feed that comes straight from one file, folder or glob")
	}
	files, err := a.listFeed(read)
	if err != nil {
		return nil, err
	}
	// An empty file may be about to be written.
	files = list.Filter(files, func(f *feedFile) bool {
		return f.Size > 0 && (f.known == nil || f.known[1].Text != f.stamp)
	})
	if err := a.table.Job.IO(len(files), func(ctx context.Context, i int) error { return files[i].sum(ctx) }); err != nil {
		return nil, err
	}
	read.Files = nil
	for _, f := range files {
		a.taken = append(a.taken, plans.Tuple{types.TextValue(f.name), types.TextValue(f.stamp), types.IntValue(f.hash)})
		switch {
		case f.known != nil && f.known[2].Low == f.hash:
		case f.known != nil && a.Format == table.DMS:
			return nil, fault.New("INVALID_CHANGE_FEED.CHANGED_FILE", "%s has changed since the table took it, so DMS seems to "+
				"have loaded the source again. Delete the change files from before that, and TRUNCATE the table", f.Name)
		case f.known != nil && a.Format == "" && a.SequenceColumn == "":
			return nil, fault.New("INVALID_CHANGE_FEED.CHANGED_FILE", "%s has changed since the table took it, and no "+
				"sequence column tells its new changes from its old ones. Give it a new name to have all of it applied", f.Name)
		default:
			read.Files = append(read.Files, f.Entry)
		}
	}
	a.result.FilesTaken = len(read.Files)
	if read.Files == nil {
		return nil, nil
	}
	// The folders below the one that was named give columns, as they do when it is read whole.
	if _, isSet := read.Options["basepath"]; !isSet && isFolder(a.table, read.Paths[0]) {
		options := map[string]string{"basepath": read.Paths[0]}
		maps.Copy(options, read.Options)
		read.Options = options
	}
	return read, nil
}

func isFolder(t Table, path string) bool {
	store, name, err := dataset.LibraryOf(t.Job).Stores.Find(path)
	if err != nil {
		return false
	}
	entry, _ := store.Stat(t.Job.Context(), name)
	return entry.IsFolder
}

func (a *applying) listFeed(read plan.Read) ([]*feedFile, error) {
	entries, err := feed.Files(a.table.Job, a.Format, read)
	if errors.Is(err, dataset.ErrNoMatch) {
		return nil, nil
	} else if err != nil || len(entries) == 0 {
		return nil, err
	}
	store, _, err := dataset.LibraryOf(a.table.Job).Stores.Find(read.Paths[0])
	if err != nil {
		return nil, err
	}
	byName := map[string]*feedFile{}
	var files []*feedFile
	for _, entry := range entries {
		f := &feedFile{Entry: entry, store: store, name: fault.HidePasswords(entry.Name)}
		f.stamp = fmt.Sprint(entry.Size, " ", cmp.Or(entry.Version, entry.Modified.UTC().Format(time.RFC3339Nano)))
		if local := mounts.Plain(entry.Name); mounts.Scheme(local) == "" {
			f.name = mounts.Resolved(local)
		}
		if byName[f.name] == nil { // a link to a file is no other file
			byName[f.name] = f
			files = append(files, f)
		}
	}
	names := plans.Constants(types.Schema{{Name: plans.ColumnName(0), Type: types.String}},
		list.Map(files, func(f *feedFile) plans.Tuple { return plans.Tuple{types.TextValue(f.name)} }))
	taken, err := a.draft.LookUp(a.memories.Taken, names)
	if err != nil || taken == nil {
		return files, err
	}
	known, err := a.table.Collect(plans.Join(taken, names, plan.SemiJoin, plans.Column(0)))
	for _, entry := range known {
		byName[entry[0].Text].known = entry
	}
	return files, err
}

func (f *feedFile) sum(ctx context.Context) error {
	content, err := f.store.Open(ctx, f.Name)
	if err != nil {
		return err
	}
	defer content.Close()
	hasher := xxh3.New()
	_, err = io.CopyBuffer(hasher, io.NewSectionReader(content, 0, f.Size), make([]byte, min(f.Size+1, 1<<20)))
	f.hash = int64(hasher.Sum64())
	return err
}

func (a *applying) noteTaken() (err error) {
	if len(a.taken) == 0 {
		return nil
	}
	taken := a.memories.Taken.WithColumns([]types.Type{types.String}, types.String, types.Long)
	entries := plans.Constants(types.Schema(taken.Columns), a.taken)
	a.memories.Taken, err = a.draft.Enter(taken, entries, int64(len(a.taken)))
	return err
}
