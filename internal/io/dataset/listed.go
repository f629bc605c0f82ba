package dataset

import (
	"context"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/io/folderops"
	"github.com/keel/keel/io/storage"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// Listing is files that an index already describes, so that no folder is listed and no schema is read.
type Listing struct {
	Store  storage.Store
	Format string
	Schema types.Schema
	// Constants are the positions in Schema of the columns that have one value in each file.
	Constants []int
	// Numbered makes the last of Constants a bigint that counts the rows of each file from 0. The format's pieces
	// must be ranges of rows.
	Numbered bool
	Files    []Listed
}

// Listed is one file of a [Listing].
type Listed struct {
	storage.Entry
	// Values are those of the listing's Constants.
	Values []types.Value
	// Places are the names to try, in order, for a file that may move.
	Places []string
	// Partition is where a scan puts the file's rows. It does not fall from one file to the next.
	Partition int
}

// ScanListing plans a reading of the files. The caller sets the Partitions and the Rule of the scan.
func (l Library) ScanListing(job *exec.Job, listing Listing, request plan.ScanRequest) (_ exec.Scan, err error) {
	d := &Dataset{formatName: listing.Format, schema: listing.Schema, partitionFields: listing.Constants}
	if d.format, err = l.format(listing.Format, "a listing"); err != nil {
		return exec.Scan{}, err
	}
	partitions := make(map[*file]int, len(listing.Files))
	d.files = list.Map(listing.Files, func(listed Listed) *file {
		f := &file{Entry: listed.Entry, store: listing.Store, values: listed.Values, places: listed.Places}
		partitions[f] = listed.Partition
		return f
	})
	shareRoom(job, d.files)
	if listing.Numbered {
		d.counting = listing.Constants[len(listing.Constants)-1:]
	}
	scan, err := d.Scan(job, request)
	if err != nil {
		return exec.Scan{}, err
	}
	s := scan.Source.(*source)
	for i := range s.Pieces {
		s.Pieces[i].Partition = partitions[s.files[s.Pieces[i].File]]
	}
	return scan, nil
}

func (f *file) open(ctx context.Context) (storage.Reader, error) {
	if len(f.places) == 0 {
		return f.store.Open(ctx, f.Name)
	}
	return folderops.OpenMoving(ctx, f.store, f.places)
}
