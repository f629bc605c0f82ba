package output

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/keel/keel/internal/io/commit"
	"github.com/keel/keel/internal/io/folderops"
	"github.com/keel/keel/internal/io/marks"
	"github.com/keel/keel/internal/io/mounts"
	"github.com/keel/keel/io/storage"
	"github.com/keel/keel/types"
)

// change is what a commit is to do.
type change struct {
	mode  Mode
	files []stagedFile
	// emptied are folders that count as getting files, although they get none.
	emptied []string
	// outputs is nil unless folders are named after keys.
	outputs *outputs
	// isTable says that a catalog gives the target's place, and the types of its keys.
	isTable bool
}

// commit puts the files in place.
func (s *staging) commit(c change) error {
	turn, err := s.TakeTurn(s.folder)
	if err != nil {
		return err
	}
	defer turn.End()
	p := &preparation{
		staging: s, change: c, children: map[string][]string{}, leaves: map[string]bool{}, placed: map[string]bool{},
	}
	for _, file := range c.files {
		p.journal.Moves = append(p.journal.Moves, commit.Move{From: commit.Name(file.staged), To: commit.Name(file.name)})
		p.placed[file.name] = true
		if marks.IsData(path.Base(file.name)) {
			p.leaves[path.Dir(file.name)] = true
		}
	}
	for _, folder := range c.emptied {
		p.leaves[folder] = true
	}
	needed := map[string]bool{".": true}
	for folder := range p.leaves {
		for ; !needed[folder]; folder = path.Dir(folder) {
			needed[folder] = true
			parent := path.Dir(folder)
			p.children[parent] = append(p.children[parent], folder)
		}
	}
	for _, folders := range p.children {
		slices.Sort(folders)
	}
	if err := p.walk(); err != nil {
		return err
	}
	s.committed, err = turn.Commit(p.journal)
	return err
}

// preparation makes the folders that a journal's files need, and adds to it what they replace.
type preparation struct {
	*staging
	change
	// recorded has the types that the marks in the target give to columns.
	recorded types.Schema
	// children are the folders, in order, that are needed in each folder, and leaves are those that get data files.
	children       map[string][]string
	leaves, placed map[string]bool

	mu      sync.Mutex
	journal commit.Journal
}

// visit is a folder to look into.
type visit struct {
	name string
	// as is the write's own name for the folder, which readers take for the same partition: month=1 for month=01.
	as    string
	isNew bool
	// top is the folder whose rows are replaced, if this is that one or lies below it.
	top string
}

// walk takes the folders of one depth at a time.
func (p *preparation) walk() error {
	for round, depth := []visit{{name: ".", as: "."}}, 0; len(round) > 0; depth++ {
		var next, busy []visit
		err := folderops.Each(p.Job, round, func(v visit) error {
			entries, err := p.entriesOf(v)
			if err != nil {
				return err
			}
			var below []visit
			isBusy := depth > 0 && slices.ContainsFunc(entries, func(e storage.Entry) bool {
				return commit.IsBookkeeping(path.Base(e.Name))
			})
			if !isBusy {
				below, err = p.look(v, depth, entries)
			}
			p.mu.Lock()
			defer p.mu.Unlock()
			next = append(next, below...)
			if isBusy {
				busy = append(busy, v)
			}
			return err
		})
		if err != nil {
			return err
		}
		// Another job writes to such a folder. It either commits before this one looks, or waits for this one's turn to end.
		for _, v := range busy {
			if err := commit.At(p.Job, p.Store, p.Path(v.name)).Settle(); err != nil {
				return err
			}
			entries, err := p.entriesOf(v)
			if err != nil {
				return err
			}
			below, err := p.look(v, depth, entries)
			if err != nil {
				return err
			}
			next = append(next, below...)
		}
		round = next
	}
	return nil
}

func (p *preparation) entriesOf(v visit) ([]storage.Entry, error) {
	if err := p.Job.Context().Err(); err != nil || v.isNew {
		return nil, err
	}
	return p.List(v.name)
}

// look returns the folders to visit below one.
func (p *preparation) look(v visit, depth int, entries []storage.Entry) (below []visit, err error) {
	if err := refuseTable(p.Path(v.name), marks.TableIn(p.Ctx, p.Store, p.Path(v.name), entries)); err != nil {
		return nil, err
	}
	if depth == 0 {
		if err := p.checkTop(p.change, entries); err != nil {
			return nil, err
		}
		p.keepMarks(entries)
	}
	if v.top == "" && (p.mode == Overwrite || p.mode == OverwriteLeaves && p.leaves[v.as]) {
		v.top = v.name
		if len(entries) > 0 {
			if err := checkPlace(p.Ctx, p.Store, p.Path(v.name)); err != nil {
				return nil, err
			}
		}
	}
	if v.top != "" {
		if err := checkReplaceable(p.Folder, v.top, v.name, entries); err != nil {
			return nil, err
		}
	}
	var respell respeller
	if p.mode == OverwriteLeaves && p.outputs != nil && v.top == "" {
		respell = p.outputs.respeller(entries, depth, p.recorded, p.isTable)
	}
	if below, entries, err = p.makeFolders(v, entries); err != nil {
		return nil, err
	}
	for _, entry := range entries {
		switch {
		case v.top != "":
			if fateOf(entry) == removed && p.replace(entry) {
				below = append(below, visit{name: entry.Name, top: v.top})
			}
		case respell != nil && entry.IsFolder:
			name, isSure := respell(path.Base(entry.Name))
			as := path.Join(v.as, name)
			if _, isTwin := slices.BinarySearch(p.children[v.as], as); isTwin && !isSure {
				return nil, badFolder("%s may be the partition %s, or another. Rename or delete it, or write the key as a string",
					p.Path(entry.Name), as)
			} else if isTwin {
				below = append(below, visit{name: entry.Name, as: as})
				err = errors.Join(err, p.refuseLink(entry.Name))
				p.empty(entry.Name)
			}
		}
	}
	return below, err
}

// keepMarks notes the marks of columns in the target. One that the write has too stays, even if the commit is taken
// back.
func (p *preparation) keepMarks(entries []storage.Entry) {
	p.recorded = marks.Columns(entries)
	p.journal.Moves = slices.DeleteFunc(p.journal.Moves, func(m commit.Move) bool {
		return strings.HasPrefix(string(m.To), marks.ColumnPrefix) &&
			slices.ContainsFunc(entries, func(entry storage.Entry) bool { return entry.Name == string(m.To) })
	})
}

// replace adds an entry to what the journal removes, and reports whether it is a folder to look into. Files are named
// one by one, so that a job that finishes the journal late removes none that came after it.
func (p *preparation) replace(entry storage.Entry) bool {
	if entry.IsFolder && !p.isLink(entry.Name) {
		p.empty(entry.Name)
		return true
	}
	if entry.Name != commit.SuccessName && !p.placed[entry.Name] {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.journal.Removals = append(p.journal.Removals, commit.Removal{Name: commit.Name(entry.Name)})
	}
	return false
}

func (p *preparation) empty(folder string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.journal.Emptied = append(p.journal.Emptied, commit.Name(folder))
}

// makeFolders makes the folders that are needed in one and are not among its entries. It returns all that are needed,
// and the other entries.
func (p *preparation) makeFolders(v visit, entries []storage.Entry) (needed []visit, rest []storage.Entry, err error) {
	wanted, present := p.children[v.name], map[string]bool{}
	for _, entry := range entries {
		if _, isWanted := slices.BinarySearch(wanted, entry.Name); !isWanted {
			rest = append(rest, entry)
			continue
		}
		present[entry.Name] = true
		if !entry.IsFolder {
			return nil, nil, badFolder("%s is a file, and an output needs a folder of that name", p.Path(entry.Name))
		}
	}
	for _, folder := range wanted {
		if !present[folder] {
			err = p.makeFolder(folder)
		} else if p.mode == Overwrite || p.mode == OverwriteLeaves {
			err = p.refuseLink(folder)
		}
		if err != nil {
			return nil, nil, err
		}
		needed = append(needed, visit{name: folder, as: folder, isNew: !present[folder], top: v.top})
	}
	return needed, rest, nil
}

func (p *preparation) makeFolder(folder string) error {
	maker, ok := p.Store.(storage.FolderMaker)
	if err := p.Job.Context().Err(); err != nil || !ok {
		return err
	}
	switch err := maker.MakeFolder(p.Ctx, p.Path(folder)); {
	case errors.Is(err, fs.ErrExist):
		return p.refuseAlias(folder)
	case err != nil:
		return badFolder("cannot make the folder %s: %w", p.Path(folder), err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.made = append(p.made, p.Path(folder))
	return nil
}

// refuseAlias fails unless a folder that was not listed exists under its very name, as another job has just made it.
func (p *preparation) refuseAlias(folder string) error {
	siblings, err := p.List(path.Dir(folder))
	if err != nil || slices.ContainsFunc(siblings, func(sibling storage.Entry) bool { return sibling.Name == folder }) {
		return err
	}
	alias := "another one beside it"
	isAlias := func(sibling storage.Entry) bool { return strings.EqualFold(sibling.Name, folder) }
	if at := slices.IndexFunc(siblings, isAlias); at >= 0 {
		alias = p.Path(siblings[at].Name)
	}
	return badFolder("the file system cannot tell the folder %s from %s", p.Path(folder), alias)
}

func (p *preparation) refuseLink(folder string) error {
	if p.isLink(folder) {
		return badFolder("%s is a symbolic link, and overwriting it would delete files outside %s", p.Path(folder), p.Root)
	}
	return nil
}

func (s *staging) isLink(name string) bool {
	name, _ = mounts.LocalPath(s.Store, s.Path(name))
	if !s.KeepsEmptyFolders() || strings.Contains(name, "://") {
		return false
	}
	info, err := os.Lstat(name)
	return err == nil && info.Mode()&fs.ModeSymlink != 0
}
