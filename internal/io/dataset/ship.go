package dataset

import (
	"bytes"
	"encoding/gob"
	"fmt"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/io/storage"
	"github.com/keel/keel/types"
)

// ReceiverName is the name under which an engine offers [Library.Receive].
const ReceiverName = "files/1"

type shipment struct {
	Recipe recipe
	Files  []shippedFile
}

type shippedFile struct {
	Entry   storage.Entry
	Values  []types.Value
	Places  []string
	Deleted Deletions
}

// Ship implements [exec.Shipper]. It sends the names of the files, and none of their content.
func (s *source) Ship() (receiver string, data []byte, err error) {
	var out bytes.Buffer
	files := list.Map(s.files, func(f *file) shippedFile { return shippedFile{f.Entry, f.values, f.places, f.deleted} })
	err = gob.NewEncoder(&out).Encode(shipment{s.recipe, files})
	return ReceiverName, out.Bytes(), err
}

// Receive is the [exec.Receiver] of the scans of datasets.
func (l Library) Receive(job *exec.Job, data []byte) (_ exec.Source, err error) {
	var shipped shipment
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&shipped); err != nil {
		return nil, fmt.Errorf("reading a shipped scan: %w", err)
	}
	s := &source{recipe: shipped.Recipe}
	if s.format, err = l.format(s.Format, "a shipped scan"); err != nil {
		return nil, err
	}
	for _, f := range shipped.Files {
		store, _, err := l.Stores.Find(f.Entry.Name)
		if err != nil {
			return nil, err
		}
		s.files = append(s.files, &file{Entry: f.Entry, store: store, values: f.Values, places: f.Places, deleted: f.Deleted})
	}
	shareRoom(job, s.files)
	return s, nil
}
