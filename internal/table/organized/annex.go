package organized

import (
	"maps"
	"path"
	"slices"
	"time"

	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/io/folderops"
	"github.com/keel/keel/internal/table/merge"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/io/storage"
)

// Annex keeps ledgers in the folder of a table of another kind, as an organized table keeps its own. That table's
// commit must name them: their files are put in place before it, and mean nothing until then.
type Annex struct{ ledgers }

// NewAnnex starts the ledgers of a table's next version. The caller must close it.
func NewAnnex(r plans.Runner, dir folderops.Folder, version int64) Annex {
	t := &Table{folder{r.Job, dir}, merge.Table{Runner: r}}
	return Annex{ledgers{t.newDraft(noVersion(t.folder, version-1), ""), t}}
}

func noVersion(f folder, number int64) *version {
	return &version{commitRecord: commitRecord{Number: number}, dataMap: newDataMap(f, nil)}
}

// Publish puts what was entered in its lasting place.
func (a Annex) Publish() error {
	if len(a.parts) == 0 {
		return nil
	}
	place := func(id string) error {
		if files, isShard := a.shards[id]; isShard {
			return a.writeRecord(path.Join(mapFolder, id), files)
		}
		return a.move(stagedName(id), path.Join(mapFolder, id))
	}
	if err := folderops.Each(a.job, slices.AppendSeq(slices.Clip(a.parts), maps.Keys(a.shards)), place); err != nil {
		return err
	}
	return a.dir.SyncUpToRoot(mapFolder)
}

// VacuumAnnex deletes the files of an annex that none of the ledgers needs, unless they were written after a time.
func VacuumAnnex(dir folderops.Folder, kept []merge.Ledger, before time.Time) error {
	shards, err := shardsOf(kept)
	if err != nil {
		return err
	}
	needed := map[string]bool{}
	if err := (folder{dir.Job, dir}).addNeeded(needed, shards); err != nil {
		return err
	}
	unused, err := dir.List(mapFolder)
	if err != nil {
		return err
	}
	abandoned, err := dir.List(stagedFolder)
	if err != nil {
		return err
	}
	for _, writer := range abandoned {
		files, err := dir.List(writer.Name)
		if err != nil {
			return err
		}
		unused = append(unused, files...)
	}
	unused = list.Filter(unused, func(e storage.Entry) bool {
		return !needed[path.Base(e.Name)] &&
			e.Modified.Before(before)
	})
	return folderops.Each(dir.Job, unused, func(e storage.Entry) error { return dir.Remove(e.Name) })
}
