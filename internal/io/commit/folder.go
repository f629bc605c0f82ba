// Package commit changes the files of a plain folder as one step. Jobs take turns, each stores a journal of what it
// will do, and whoever comes next finishes the journal of one that was killed.
package commit

import (
	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/io/folderops"
	"github.com/keel/keel/io/storage"
)

// Folder is where commits are made. Its operations are not cancelled with the job, since both a commit and a clean-up
// must run to their end.
type Folder struct{ folderops.Folder }

// At returns a folder of a store.
func At(job *exec.Job, store storage.Store, root string) *Folder {
	return &Folder{folderops.At(job, store, root).Uncancelled()}
}

// move gives a file another name, and does nothing if it has it already. A file that has neither name is an error.
func (f *Folder) move(from, to Name) error {
	moved, err := f.Move(string(from), string(to))
	if err == nil && !moved {
		_, err = f.Stat(string(to))
	}
	return err
}

// touch makes an empty file, or renews its time.
func (f *Folder) touch(name string) error { return f.Write(name, nil) }
