package dataset

import (
	"context"
	"errors"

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
	// Unsized has the store asked for the size of each file that the filters leave.
	Unsized bool
	Files   []Listed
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
	// Deleted is nil, or gives the rows that a scan leaves out. The format is Parquet, ORC or Avro.
	Deleted Deletions
}

// ScanListing plans a reading of the files. Unless they are Packed, the caller sets the Partitions and the Rule of the
// scan, whose Rows count the deleted ones too.
func (l Library) ScanListing(job *exec.Job, listing Listing, request plan.ScanRequest) (_ exec.Scan, err error) {
	d := &Dataset{
		formatName: listing.Format, options: listing.Options, schema: listing.Schema, mapping: listing.Mapping,
		partitionFields: listing.Constants, isUnsized: listing.Unsized,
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
		if f.isPipe() {
			return exec.Scan{}, f.explain(errNoFile)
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

// ReadFile pushes the rows of one file from within a worker, as [Deletions] may need to.
func (l Library) ReadFile(w *exec.Worker, formatName, name string, request *Request, out exec.Consumer) error {
	format, err := l.format(formatName, name)
	if err != nil {
		return err
	}
	f := &file{}
	if f.store, f.Name, err = l.Stores.Find(name); err != nil {
		return err
	}
	if err := f.measure(w.Context()); err != nil {
		return err
	}
	shareRoom(w.Job, []*file{f})
	// A reader takes its buffers from the worker, which would hold them until it has read all of its other files.
	lasting := w.Memory
	w.Memory = lasting.Child("reading " + formatName)
	defer func() {
		w.Memory.Close()
		w.Memory = lasting
	}()
	request.PieceBytes = mostPieceBytes
	return f.explain(f.use(w.Context(), func(file File) error {
		read, err := format.NewReader(w, request)
		if err != nil {
			return err
		}
		pieces, err := format.Split(file, request)
		for i := 0; err == nil && i < len(pieces); i++ {
			err = read(file, pieces[i], out)
		}
		return err
	}))
}

var errNoFile = errors.New("a table lists it, and it is not a file")

// measure asks the store for the size of a file.
func (f *file) measure(ctx context.Context) error {
	if f.isPipe() {
		return f.explain(errNoFile)
	}
	entry, err := f.store.Stat(ctx, f.Name)
	if err == nil && (entry.IsFolder || entry.Size == 0) {
		err = errors.New("a table lists it, and it is empty")
	}
	f.Size = entry.Size
	return f.explain(err)
}

func (f *file) open(ctx context.Context) (storage.Reader, error) {
	if len(f.places) == 0 {
		return f.store.Open(ctx, f.Name)
	}
	return folderops.OpenMoving(ctx, f.store, f.places)
}
