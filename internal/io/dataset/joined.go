package dataset

import (
	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/plan"
)

// ScanListings plans a reading of one or more Packed listings of the same Schema, which may differ in all else. The
// partitions of each follow those of the one before it. The caller sets the Rule of the scan.
func (l Library) ScanListings(job *exec.Job, listings []Listing, request plan.ScanRequest) (whole exec.Scan, _ error) {
	var parts joined
	for _, listing := range listings {
		scan, err := l.ScanListing(job, listing, request)
		if err != nil || len(listings) == 1 {
			return scan, err
		}
		s := scan.Source.(*source)
		for i := range s.Pieces {
			s.Pieces[i].Partition += whole.Partitions
		}
		parts = append(parts, s)
		whole.Partitions += scan.Partitions
		whole.Rows += scan.Rows
		whole.Bytes += scan.Bytes
	}
	whole.Source = parts
	return whole, nil
}

// joined gives the morsels of one source after another.
type joined []*source

func (j joined) Morsels() (partitions []int) {
	for _, s := range j {
		partitions = append(partitions, s.Morsels()...)
	}
	return partitions
}

func (j joined) Open(w *exec.Worker) (exec.Reader, error) {
	readers, err := list.TryMap(j, func(s *source) (exec.Reader, error) { return s.Open(w) })
	return exec.ReadFunc(func(morsel int, out exec.Consumer) error {
		at := 0
		for ; morsel >= len(j[at].Pieces); at++ {
			morsel -= len(j[at].Pieces)
		}
		return readers[at].Read(morsel, out)
	}), err
}
