// Package parquetio reads and writes Parquet files. Every engine has the format already, so programs that only run
// queries do not need the package.
package parquetio

import (
	"slices"
	"sort"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/io/evolve"
	"github.com/keel/keel/internal/io/option"
	"github.com/keel/keel/internal/io/parquetio/internal/decode"
	"github.com/keel/keel/internal/io/parquetio/internal/meta"
	"github.com/keel/keel/internal/io/skip"
	"github.com/keel/keel/internal/kernel/annotation"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// Reader is the [dataset.Format] of Parquet files. Its pieces are ranges of a file's rows, within one row group.
// Statistics rule out row groups as a scan is planned; page indexes and bloom filters are consulted as it runs.
type Reader struct{}

// TellsRows implements [dataset.RowTeller].
func (Reader) TellsRows() {}

// Schema implements [dataset.Describer].
func (Reader) Schema(file dataset.File, _ map[string]string) (types.Schema, error) {
	footer, err := footerOf(file)
	if err != nil {
		return nil, err
	}
	return footer.Root.Type.Fields, nil
}

// Annotations implements [dataset.Annotator].
func (Reader) Annotations(file dataset.File, row types.Type) (annotation.Tree, error) {
	footer, err := footerOf(file)
	if err != nil {
		return annotation.Tree{}, err
	}
	return footer.Root.Annotations().Without(annotation.Int96).ReadAs(footer.Root.Type, row), nil
}

// Tests lower these.
var (
	footerRoom = dataset.File.FooterRoom
	pieceRoom  = dataset.Piece.Room
)

func footerOf(file dataset.File) (*meta.File, error) {
	if footer, ok := file.Kept().(*meta.File); ok {
		return footer, nil
	}
	most, turn := footerRoom(file)
	footer, err := meta.ReadWithin(file, file.Size, most, turn)
	if err == nil {
		file.Keep(footer, footer.Footprint)
	}
	return footer, err
}

// selection is the wanted columns of one file.
type selection struct {
	name    string
	footer  *meta.File
	wanted  types.Schema
	adapter *evolve.Adapter
	// columns has the node of each wanted column, as the request has it read, or nil. Nodes are those that are not nil.
	columns, nodes []*meta.Node
}

func selectColumns(file dataset.File, request *dataset.Request) (_ *selection, err error) {
	s := &selection{name: file.Name}
	if s.footer, err = footerOf(file); err != nil {
		return nil, err
	}
	s.wanted = plan.SchemaOf(request.Columns)
	root, err := mappedRoot(s.footer, s.wanted, request.Mapping)
	if err != nil {
		return nil, err
	}
	if s.adapter, err = request.Mapping.NewAdapter(s.wanted, root.Type.Fields); err != nil {
		return nil, err
	}
	options := readOptionsOf(option.NewSet(request.Options))
	s.columns = make([]*meta.Node, len(s.wanted))
	for i, at := range s.adapter.Positions {
		if at < 0 {
			continue
		}
		node := root.Children[at].Clone()
		if err := checkSupported(node, s.wanted[i].Type); err != nil && !options.fallback {
			return nil, err
		}
		for leaf := range node.Leaves {
			leaf.Exact = !options.truncate && slices.Contains(request.Exact, i)
			if !s.footer.StatesCalendar {
				options.setCalendar(leaf)
			}
		}
		s.columns[i] = node
		s.nodes = append(s.nodes, node)
	}
	return s, nil
}

// Cutting a row group costs each piece its dictionaries and a page of each column, so a piece has at least this many
// rows, unless they are wide. Tests lower it.
var leastPieceRows int64 = 256 << 10

const leastPieceBytes = 32 << 20

// Split implements [dataset.Format].
func (Reader) Split(file dataset.File, request *dataset.Request) (pieces []dataset.Piece, err error) {
	s, err := selectColumns(file, request)
	if err != nil {
		return nil, err
	}
	condition := skip.Compile(request.Filters, request.Columns)
	var offset int64
	err = s.footer.EachGroup(file, func(group *meta.RowGroup) {
		if group.Rows == 0 {
			return
		}
		stored := group.Bytes
		// As in Spark, a row group belongs to the split that holds its middle.
		offset = max(offset, group.Chunks[0].Offset+stored/2)
		if len(condition.Rows(skip.Span{End: group.Rows}, &summary{selection: s, group: group})) == 0 {
			return
		}
		count := int64(1)
		if s.canSeek(group) {
			count = min((stored-1)/max(request.PieceBytes, 1)+1, max(group.Rows/leastPieceRows, stored/leastPieceBytes))
			count = min(max(count, 1), group.Rows)
		}
		bytes, holds := decode.Size(group, s.nodes), file.Holding(decode.Holds(s.footer, group, s.nodes))
		first := group.FirstRow
		for left := count; left > 0; left-- {
			rows := (group.FirstRow + group.Rows - first) / left
			pieces = append(pieces, dataset.Piece{
				Offset: offset, First: first, End: first + rows, Rows: rows, Bytes: bytes / count, Holds: holds,
			})
			first += rows
		}
	})
	return pieces, err
}

// canSeek reports whether a row can be reached without decoding those before it.
func (s *selection) canSeek(group *meta.RowGroup) bool {
	return !slices.ContainsFunc(s.nodes, func(node *meta.Node) bool {
		for leaf := range node.Leaves {
			if chunk := &group.Chunks[leaf.Index]; chunk.DataPages == 1 || leaf != node && chunk.OffsetIndex.Size == 0 {
				return true
			}
		}
		return false
	})
}

// NewReader implements [dataset.Format].
func (Reader) NewReader(w *exec.Worker, request *dataset.Request) (dataset.PieceReader, error) {
	options := option.NewSet(request.Options)
	verify := readOptionsOf(options).verify
	if err := options.Err(); err != nil {
		return nil, err
	}
	r := &pieceReader{worker: w, request: request, verify: verify, scope: w.Memory.Child("reading Parquet")}
	r.condition = skip.Compile(request.Filters, request.Columns)
	return r.read, nil
}

type pieceReader struct {
	worker    *exec.Worker
	request   *dataset.Request
	verify    bool
	scope     *memory.Scope
	condition skip.Condition
	// last is kept since the next piece is likely of the same file.
	last *selection
}

func (r *pieceReader) read(file dataset.File, piece dataset.Piece, out exec.Consumer) (err error) {
	if r.last == nil || r.last.name != file.Name {
		if r.last, err = selectColumns(file, r.request); err != nil {
			return err
		}
	}
	s, groups := r.last, r.last.footer.Groups
	at := sort.Search(len(groups), func(i int) bool { return groups[i].FirstRow+groups[i].Rows > piece.First })
	if at == len(groups) || piece.End > groups[at].FirstRow+groups[at].Rows {
		return errChanged
	}
	defer r.scope.Reset()
	stored := &groups[at]
	if len(s.nodes) > 0 {
		if stored, err = s.footer.Group(file, at); err != nil {
			return err
		}
	}
	job := r.worker.Job
	group := decode.Source{
		Job: job, File: file, Footer: s.footer, RowGroup: stored, Scope: r.scope, Room: pieceRoom(piece, job),
		Stopped: r.worker.Err, ReadAhead: r.readAhead(file), IgnoreChecksums: !r.verify,
	}.Open(s.nodes, job.Settings.BatchRows)
	defer group.Close()
	push := func(batch *vector.Batch) error {
		batch, err := s.adapter.Adapt(batch)
		if err != nil {
			return err
		}
		return out.Push(batch)
	}
	rows := skip.Span{First: piece.First - groups[at].FirstRow, End: piece.End - groups[at].FirstRow}
	spans := r.condition.Rows(rows, &summary{s, stored, file, map[*meta.Node][]skip.Zone{}})
	if group.IsBanded() && len(spans) > 1 {
		spans = []skip.Span{{First: spans[0].First, End: spans[len(spans)-1].End}}
	}
	for _, span := range spans {
		file.MoveTo(groups[at].FirstRow + span.First)
		if err := group.Read(span.First, span.End, push); err != nil {
			return err
		}
	}
	return nil
}

var errChanged = fault.New("FAILED_READ_FILE", "it was changed while it was being read")

// readAhead keeps a local read within the processor's cache, and makes a remote one worth its round trip. All columns
// of all workers together take a small part of the budget.
func (r *pieceReader) readAhead(file dataset.File) int {
	const least, local, remote, budgetShare = 4 << 10, 64 << 10, 8 << 20, 16
	leaves := 1
	for _, node := range r.last.nodes {
		for range node.Leaves {
			leaves++
		}
	}
	most := int64(remote)
	if file.IsLocal() {
		most = local
	}
	job := r.worker.Job
	return int(max(least, min(most, job.Budget()/int64(budgetShare*job.Threads()*leaves))))
}
