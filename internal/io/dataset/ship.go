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
func (s *source) Ship() (receiver string, data []byte, err error) { return joined{s}.Ship() }

// Ship implements [exec.Shipper].
func (j joined) Ship() (receiver string, data []byte, err error) {
	var out bytes.Buffer
	err = gob.NewEncoder(&out).Encode(list.Map(j, func(s *source) shipment {
		files := list.Map(s.files, func(f *file) shippedFile { return shippedFile{f.Entry, f.values, f.places, f.deleted} })
		return shipment{s.recipe, files}
	}))
	return ReceiverName, out.Bytes(), err
}

// Receive is the [exec.Receiver] of the scans of datasets.
func (l Library) Receive(job *exec.Job, data []byte) (exec.Source, error) {
	var shipments []shipment
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&shipments); err != nil {
		return nil, fmt.Errorf("reading a shipped scan: %w", err)
	}
	sources, err := list.TryMap(shipments, func(shipped shipment) (*source, error) { return l.receive(job, shipped) })
	return joined(sources), err
}

func (l Library) receive(job *exec.Job, shipped shipment) (_ *source, err error) {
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
