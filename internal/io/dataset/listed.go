package dataset

import (
	"context"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/io/evolve"
	"github.com/keel/keel/internal/io/folderops"
	"github.com/keel/keel/io/storage"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// Listing is files that an index already describes, so that no folder is listed and no schema is read.
type Listing struct {
	// Store holds all files. If it is nil, each file's Name is a path or a URL in any of the library's stores.
	Store  storage.Store
	Format string
	// Options are the format's, with keys in lower case.
	Options map[string]string
	// Schema has the table's names and types. A file may store a narrower type, and a column that it lacks is null.
	Schema types.Schema
	// Mapping says how the files store the columns. Its Parts follow Schema, and those of Constants are not used.
	Mapping evolve.Mapping
	// Constants are the positions in Schema of the columns that have one value in each file.
	Constants []int
	// Numbered makes the last of Constants a bigint that counts the rows of each file from 0. The format's pieces
	// must be ranges of rows. Deleted rows keep their numbers.
	Numbered bool
	// Packed shares the files out among partitions by their sizes, as Spark does, and not by their Partition.
	Packed bool
	Files  []Listed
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
	// Deleted is nil, or gives the rows that a scan leaves out. The format's pieces must be ranges of rows.
	Deleted Deletions
}

// ScanListing plans a reading of the files. Unless they are Packed, the caller sets the Partitions and the Rule of the
// scan, whose Rows count the deleted ones too.
func (l Library) ScanListing(job *exec.Job, listing Listing, request plan.ScanRequest) (_ exec.Scan, err error) {
	d := &Dataset{
		formatName: listing.Format, options: listing.Options, schema: listing.Schema, mapping: listing.Mapping,
		partitionFields: listing.Constants,
	}
	if d.format, err = l.format(listing.Format, "a listing"); err != nil {
		return exec.Scan{}, err
	}
	partitions := make(map[*file]int, len(listing.Files))
	for _, listed := range listing.Files {
		f := &file{
			Entry: listed.Entry, store: listing.Store, values: listed.Values, places: listed.Places, deleted: listed.Deleted,
		}
		if f.store == nil {
			if f.store, f.Name, err = l.Stores.Find(f.Name); err != nil {
				return exec.Scan{}, err
			}
		}
		d.files, partitions[f] = append(d.files, f), listed.Partition
	}
	shareRoom(job, d.files)
	if listing.Numbered {
		d.counting = listing.Constants[len(listing.Constants)-1:]
	}
	scan, err := d.Scan(job, request)
	if err != nil || listing.Packed {
		return scan, err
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
