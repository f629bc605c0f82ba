// Package decode turns the streams of an ORC stripe into batches.
//
// Each stream holds about one decompressed chunk at a time, so memory does not grow with the size of a stripe. Strings
// view their chunk, and a column with a dictionary gives dictionary vectors. A dictionary that is too large is spilled,
// columns that are too many are read in bands, and a batch ends early where its rows are wide.
package decode

import (
	"cmp"
	"io"
	"slices"
	"time"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/io/internal/scratch"
	"github.com/keel/keel/internal/io/orcio/internal/codec"
	"github.com/keel/keel/internal/io/orcio/internal/meta"
	"github.com/keel/keel/types"
)

// Column is the wanted part of a node.
type Column struct {
	*meta.Node
	// As is the type of its vectors, and has a field for each of Parts. It may make a timestamp a timestamp_ntz.
	As    types.Type
	Parts []*Column
	// Exact refuses a time that is not a whole number of microseconds.
	Exact bool
	// Padded gives a CHAR its length, where it otherwise loses the spaces at its end.
	Padded bool
}

// Walk visits the column and all below it.
func (c *Column) Walk(visit func(*Column)) {
	visit(c)
	for _, part := range c.Parts {
		part.Walk(visit)
	}
}

// Source is a stripe, and the means to read it.
type Source struct {
	Job    *exec.Job
	File   io.ReaderAt
	Footer *meta.File
	Info   *meta.Stripe
	// Size estimates the bytes that a node of the stripe takes in memory, without those below it.
	Size func(*Column) float64
	// Scope gives the buffers, which are not freed until it is closed. Room is about how much they may take.
	Scope *memory.Scope
	Room  int64
	// Stopped returns an error once the reading should stop.
	Stopped func() error
	// ReadAhead is how many bytes of each stream are read at once.
	ReadAhead int64
	// FetchBytes is the memory for reading neighbouring streams in one request. It is 0 where requests are cheap.
	FetchBytes int64
	// Zone is where a timestamp becomes an instant, and IsJulian says that old dates are in Java's old calendar.
	Zone      *time.Location
	IsJulian  bool
	BatchRows int
}

// Stripe is one reading of a stripe, from its first row towards its last. It must be closed.
type Stripe struct {
	Source
	layouts *meta.StripeFooter
	// indexes has an entry for each wanted node once any was asked for.
	indexes map[*meta.Node][]meta.IndexEntry
	extents []extent
	block   []byte
	spilled *scratch.File
	// bands has the columns of each, if there are several. There are then no readers.
	bands [][]*Column

	// columns are the wanted ones, and readers also have all below them.
	columns, readers []*reader
	batch            vector.Batch
	row              int64
	// nodes counts the readers. Filled is a bound on the bytes of the batch, which should keep to batchBytes.
	nodes, filled, batchBytes int
	cutter                    vector.Cutter
}

// Open reads the footer, and says which columns are read.
func (s *Stripe) Open(columns []*Column) (err error) {
	s.batchBytes = vector.BatchBytes
	if len(columns) == 0 {
		return nil
	}
	if s.Info.Size() <= mostGap {
		if err := s.fetch([]meta.Stream{{Offset: s.Info.Offset, Size: s.Info.Size()}}); err != nil {
			return err
		}
	}
	start := s.Info.Offset + s.Info.IndexBytes + s.Info.DataBytes
	stored, err := s.bytes(meta.Stream{Offset: start, Size: s.Info.FooterBytes})
	if err != nil {
		return err
	}
	if s.layouts, err = s.Footer.ParseStripeFooter(s.Info, stored); err != nil {
		return err
	}
	s.divide(columns)
	if s.bands != nil {
		return nil
	}
	return s.openColumns(columns)
}

// Close frees what the reading has spilled.
func (s *Stripe) Close() {
	if s.spilled != nil {
		s.spilled.Close()
	}
}

func (s *Stripe) openColumns(columns []*Column) error {
	s.batch.Columns = make([]*vector.Vector, len(columns))
	for _, column := range columns {
		column.Walk(func(*Column) { s.nodes++ })
	}
	for _, column := range columns {
		r, err := s.newReader(column, true)
		if err != nil {
			return err
		}
		s.columns = append(s.columns, r)
	}
	return nil
}

// LoadIndexes reads the row indexes of the wanted columns. Without them, all rows before a wanted one are decoded.
func (s *Stripe) LoadIndexes() error {
	streams := make([]meta.Stream, len(s.readers))
	for i, r := range s.readers {
		streams[i] = r.layout.Streams[meta.RowIndex]
	}
	if err := s.fetch(slices.Clone(streams)); err != nil {
		return err
	}
	s.indexes = map[*meta.Node][]meta.IndexEntry{}
	for i, r := range s.readers {
		stored, err := s.bytes(streams[i])
		if err != nil {
			return err
		}
		s.indexes[r.Node] = s.Footer.ParseIndex(s.Info, stored)
	}
	return nil
}

// Index returns an entry for each group of rows, or nil.
func (s *Stripe) Index(node *meta.Node) []meta.IndexEntry { return s.indexes[node] }

// streamPositions is how many numbers say where in a stream a byte is.
func (s *Stripe) streamPositions() int { return 1 + vector.Bit(s.Footer.Codec != codec.None) }

// canSeek reports whether each column has as many positions for a group as its streams need.
func (s *Stripe) canSeek(group int64) bool {
	return !slices.ContainsFunc(s.readers, func(r *reader) bool {
		index := s.indexes[r.Node]
		return group >= int64(len(index)) || len(index[group].Positions) != r.positions
	})
}

// Expect says that only rows from first up to end will be read, and fetches their small streams together.
func (s *Stripe) Expect(first, end int64) error {
	rows := max(s.Footer.GroupRows, 1)
	firstGroup, endGroup := first/rows, (end+rows-1)/rows
	startsLater, endsEarlier := s.canSeek(firstGroup), s.canSeek(endGroup)
	var ranges []meta.Stream
	for _, r := range s.readers {
		for _, stream := range r.streams {
			from := stream.Offset
			if startsLater && stream.slot >= 0 {
				from += min(s.indexes[r.Node][firstGroup].Positions[stream.slot], stream.Size)
			}
			if endsEarlier && stream.slot >= 0 {
				// The last run may reach into the chunk after that in which the next group starts.
				beyond := 2*int64(min(s.Footer.BlockBytes, mostGap)+codec.HeaderBytes) + mostRunBytes
				stream.horizon = min(stream.Offset+s.indexes[r.Node][endGroup].Positions[stream.slot]+beyond, stream.end())
			}
			ranges = append(ranges, meta.Stream{Offset: from, Size: stream.horizon - from})
		}
	}
	return s.fetch(ranges)
}

// Read pushes the rows from first up to end, none of which is before a row that was already read.
func (s *Stripe) Read(first, end int64, push func(*vector.Batch) error) error {
	if s.bands != nil {
		return s.readBands(first, end, push)
	}
	rows := s.Footer.GroupRows
	if len(s.readers) == 0 {
		s.row = first
	} else if rows > 0 && first/rows*rows > s.row && s.canSeek(first/rows) {
		for _, r := range s.readers {
			if err := r.seek(s.indexes[r.Node][first/rows].Positions); err != nil {
				return r.explain(err)
			}
		}
		s.row = first / rows * rows
	}
	if err := s.readUpTo(first, func(*vector.Batch) error { return nil }); err != nil {
		return err
	}
	return s.readUpTo(end, push)
}

func (s *Stripe) readUpTo(end int64, push func(*vector.Batch) error) (err error) {
	for s.row < end {
		if err := s.Stopped(); err != nil {
			return err
		}
		if s.batch.Len, err = fitAll(s.columns, int(min(end-s.row, int64(s.BatchRows)))); err != nil {
			return err
		}
		s.filled = 0
		for i, column := range s.columns {
			if err := column.read(s.batch.Len, nil); err != nil {
				return column.explain(err)
			}
			s.batch.Columns[i] = column.out
		}
		s.row += int64(s.batch.Len)
		if err := s.pushBatch(push); err != nil {
			return err
		}
	}
	return nil
}

func (s *Stripe) pushBatch(push func(*vector.Batch) error) error {
	if s.filled <= s.batchBytes {
		return push(&s.batch)
	}
	for from, n := 0, 0; from < s.batch.Len; from += n {
		n = vector.RowsWithin(s.batch.Columns, from, s.batch.Len, s.batchBytes)
		if err := push(s.cutter.Piece(&s.batch, from, from+n)); err != nil {
			return err
		}
	}
	return nil
}

// mostGap is about the bytes that a remote store sends in the time of one more request.
const mostGap = 1 << 20

// extent is a range of the file that is in memory.
type extent struct {
	offset int64
	data   []byte
}

// fetch reads ranges in as few requests as it can, while there is memory for that. Others are read as they are used.
func (s *Stripe) fetch(ranges []meta.Stream) error {
	ranges = slices.DeleteFunc(ranges, func(r meta.Stream) bool {
		return r.Size <= 0 || r.Size > s.FetchBytes || s.fetched(r.Offset, r.Size) != nil
	})
	slices.SortFunc(ranges, func(a, b meta.Stream) int { return cmp.Compare(a.Offset, b.Offset) })
	for len(ranges) > 0 {
		from, end := ranges[0].Offset, ranges[0].Offset+ranges[0].Size
		for ranges = ranges[1:]; len(ranges) > 0; ranges = ranges[1:] {
			next := ranges[0]
			if next.Offset-end > mostGap || next.Offset+next.Size-from > s.FetchBytes {
				break
			}
			end = max(end, next.Offset+next.Size)
		}
		if end-from > s.FetchBytes {
			continue
		}
		data, err := s.read(meta.Stream{Offset: from, Size: end - from})
		if err != nil {
			return err
		}
		s.extents, s.FetchBytes = append(s.extents, extent{from, data}), s.FetchBytes-(end-from)
	}
	return nil
}

// fetched returns bytes of the file if they are in memory, and otherwise nil.
func (s *Stripe) fetched(offset, size int64) []byte {
	for _, e := range s.extents {
		if at := offset - e.offset; at >= 0 && at+size <= int64(len(e.data)) {
			return e.data[at : at+size]
		}
	}
	return nil
}

func (s *Stripe) bytes(r meta.Stream) ([]byte, error) {
	if data := s.fetched(r.Offset, r.Size); data != nil || r.Size == 0 {
		return data, nil
	}
	return s.read(r)
}

func (s *Stripe) read(r meta.Stream) ([]byte, error) {
	data, err := memory.Alloc[byte](s.Scope, int(r.Size))
	if err != nil {
		return nil, err
	}
	return data, meta.ReadAt(s.File, data, r.Offset)
}
