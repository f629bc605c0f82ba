// Package orcio reads and writes ORC files.
//
//	file:    "ORC" stripe stripe … statistics footer postscript length
//	stripe:  a row index for each column, the streams of each column, a footer that lists them
//
// Each node of the schema is a column with a few streams, such as which rows are present, their lengths and their
// bytes. A row index has, for each group of about 10,000 rows, statistics and where the group starts in each stream.
package orcio

import (
	"encoding/json"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/io/evolve"
	"github.com/keel/keel/internal/io/option"
	"github.com/keel/keel/internal/io/orcio/internal/decode"
	"github.com/keel/keel/internal/io/orcio/internal/meta"
	"github.com/keel/keel/internal/io/skip"
	"github.com/keel/keel/types"
)

// Reader is the [dataset.Format] of ORC files. Its pieces are ranges of a file's rows, within one stripe. Statistics
// rule out stripes as a scan is planned, and row indexes are consulted as it runs.
type Reader struct{}

// transactionalColumns are those of a file of Hive's ACID tables, whose rows are events on other rows.
var transactionalColumns = []string{"operation", "originalTransaction", "bucket", "rowId", "currentTransaction", "row"}

func footerOf(file dataset.File) (*meta.File, error) {
	if footer, ok := file.Kept().(*meta.File); ok {
		return footer, nil
	}
	usual, turn := file.FooterRoom()
	footer, err := meta.ReadWithin(file, file.Size, usual, turn)
	if err != nil {
		return nil, err
	}
	if slices.EqualFunc(types.Schema(footer.Nodes[0].Type.Fields).Names(), transactionalColumns, strings.EqualFold) {
		return nil, fault.Unsupported("the files of a transactional (ACID) Hive table, which hold changes and not rows")
	}
	file.Keep(footer, footer.Footprint)
	return footer, nil
}

// TellsRows implements [dataset.RowTeller].
func (Reader) TellsRows() {}

// CheckOptions implements [dataset.OptionChecker].
func (Reader) CheckOptions(options map[string]string) error {
	set := option.NewSet(options)
	readOptionsOf(set)
	return set.Finish(option.ReadingORC)
}

// CompleteOptions implements [dataset.OptionCompleter].
func (Reader) CompleteOptions(job *exec.Job, options map[string]string) error {
	settings := map[string]bool{"mergeschema": job.Settings.ORCMergeSchema, positionOption: job.Settings.ORCByPosition}
	for key, value := range settings {
		if _, isGiven := options[key]; !isGiven {
			options[key] = strconv.FormatBool(value)
		}
	}
	return nil
}

// Survey implements [dataset.Surveyor], since a file that goes by position needs to know all of the dataset's columns.
func (Reader) Survey(survey dataset.Survey) (columns types.Schema, _ []byte, err error) {
	if columns = survey.Declared; columns == nil {
		if columns, err = mergeSchemas(survey); err != nil {
			return nil, nil, err
		}
	}
	found, err := json.Marshal(findings{Names: columns.Names(), IsDeclared: survey.Declared != nil})
	return columns, found, err
}

// Schema implements [dataset.Describer].
func (Reader) Schema(file dataset.File, _ map[string]string) (types.Schema, error) {
	footer, err := footerOf(file)
	if err != nil {
		return nil, err
	}
	return footer.Nodes[0].Type.Fields, nil
}

func mergeSchemas(survey dataset.Survey) (types.Schema, error) {
	var merger evolve.Merger
	byPosition := readOptionsOf(option.NewSet(survey.Options)).byPosition
	examples := map[bool]string{} // by whether the columns lack names
	look := func(file dataset.File) (types.Schema, error) { return Reader{}.Schema(file, nil) }
	err := dataset.Examine(survey, look, func(name string, columns types.Schema) error {
		held := slices.Clone(columns)
		if byPosition {
			for i, known := range merger.Schema()[:min(len(held), len(merger.Schema()))] {
				held[i].Name = known.Name
			}
		} else if len(held) > 0 {
			examples[isUnnamed(held)] = name
			if len(examples) > 1 {
				return fault.New("CANNOT_MERGE_SCHEMAS", "the columns of %s have names, and those of %s have only positions. "+
					"Give the files a schema", examples[false], examples[true])
			}
		}
		return merger.Add(name, held)
	})
	return merger.Schema(), err
}

// Held implements [dataset.FileOmitter].
func (Reader) Held(_ *exec.Job, file dataset.File, request *dataset.Request) (types.Schema, error) {
	s, err := selectColumns(file, request)
	if err != nil {
		return nil, err
	}
	return s.held, nil
}

// Cutting a stripe costs each piece its dictionaries and a chunk of each stream, so a piece has at least this many
// rows, unless they are wide. Tests lower it.
var leastPieceRows int64 = 256 << 10

const leastPieceBytes = 32 << 20

// Split implements [dataset.Format].
func (Reader) Split(file dataset.File, request *dataset.Request) (pieces []dataset.Piece, err error) {
	if file.Size == 0 {
		return nil, nil // Hive leaves such a file for an empty bucket
	}
	s, err := selectColumns(file, request)
	if err != nil {
		return nil, err
	}
	condition := skip.Compile(request.Filters, request.Columns)
	for i := range s.footer.Stripes {
		stripe := &s.footer.Stripes[i]
		summary := s.summarize(stripe)
		if stripe.Rows == 0 || len(condition.Rows(skip.Span{End: stripe.Rows}, summary)) == 0 {
			continue
		}
		step := stripe.Rows
		if group := s.footer.GroupRows; group > 0 && stripe.IndexBytes > 0 {
			count := min(stripe.DataBytes/max(request.PieceBytes, 1)+1,
				max(stripe.Rows/leastPieceRows, stripe.DataBytes/leastPieceBytes, 1))
			step = ((stripe.Rows-1)/count/group + 1) * group
		}
		bytes, nodes := summary.size()
		const blocksPerNode = 6
		holds := min(nodes*blocksPerNode*int64(min(s.footer.BlockBytes, 1<<23)), 2*bytes+stripe.DataBytes)
		holds = file.Holding(holds + nodes*decode.NodeBytes)
		for first := int64(0); first < stripe.Rows; first += step {
			rows := min(step, stripe.Rows-first)
			// As in Spark, a stripe belongs to the split in which it starts.
			pieces = append(pieces, dataset.Piece{
				Offset: stripe.Offset, First: stripe.FirstRow + first, End: stripe.FirstRow + first + rows, Rows: rows,
				Bytes: int64(float64(bytes) * float64(rows) / float64(stripe.Rows)), Holds: holds,
			})
		}
	}
	return pieces, nil
}

// NewReader implements [dataset.Format].
func (Reader) NewReader(w *exec.Worker, request *dataset.Request) (dataset.PieceReader, error) {
	r := &pieceReader{worker: w, request: request, scope: w.Memory.Child("reading ORC")}
	r.condition = skip.Compile(request.Filters, request.Columns)
	return r.read, nil
}

type pieceReader struct {
	worker    *exec.Worker
	request   *dataset.Request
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
	s, stripes := r.last, r.last.footer.Stripes
	at := sort.Search(len(stripes), func(i int) bool { return stripes[i].FirstRow+stripes[i].Rows > piece.First })
	if at == len(stripes) || piece.End > stripes[at].FirstRow+stripes[at].Rows {
		return fault.New("FAILED_READ_FILE", "it was changed while it was being read")
	}
	defer r.scope.Reset()
	summary := s.summarize(&stripes[at])
	stripe := r.newStripe(file, piece, summary)
	defer stripe.Close()
	if err := stripe.Open(s.root.Parts); err != nil {
		return err
	}
	rows := skip.Span{First: piece.First - stripes[at].FirstRow, End: piece.End - stripes[at].FirstRow}
	if len(r.request.Filters) > 0 && stripes[at].Rows > s.footer.GroupRows || rows.End-rows.First < stripes[at].Rows {
		if err := stripe.LoadIndexes(); err != nil {
			return err
		}
		summary.index = stripe.Index
	}
	spans := r.condition.Rows(rows, summary)
	if len(spans) == 0 {
		return nil
	}
	if err := stripe.Expect(spans[0].First, spans[len(spans)-1].End); err != nil {
		return err
	}
	push := func(batch *vector.Batch) error {
		batch, err := s.adapter.Adapt(batch)
		if err != nil {
			return err
		}
		return out.Push(batch)
	}
	for _, span := range spans {
		file.MoveTo(stripes[at].FirstRow + span.First)
		if err := stripe.Read(span.First, span.End, push); err != nil {
			return err
		}
	}
	return nil
}

// newStripe keeps a local read within the processor's cache, and makes a remote one worth its round trip. All streams
// of all workers together take a small part of the budget.
func (r *pieceReader) newStripe(file dataset.File, piece dataset.Piece, s *summary) *decode.Stripe {
	const least, local, remote, mostFetched, budgetShare = 4 << 10, 32 << 10, 8 << 20, 64 << 20, 16
	job := r.worker.Job
	bytes, nodes := s.size()
	share := job.Budget() / int64(budgetShare*job.Threads())
	stripe := &decode.Stripe{Source: decode.Source{
		Job: job, File: file, Footer: s.footer, Info: s.stripe, Size: s.sizeOf,
		Scope: r.scope, Room: piece.Room(job), Stopped: r.worker.Err,
		ReadAhead: max(least, min(local, share/(2*nodes+1))), Zone: time.Local, IsJulian: s.isJulian,
		BatchRows: int(max(1, min(int64(job.Settings.BatchRows), vector.BatchBytes/max(bytes/s.stripe.Rows, 1)))),
	}}
	if !file.IsLocal() {
		stripe.ReadAhead, stripe.FetchBytes = max(least, min(remote, share/(2*nodes+1))), min(share, mostFetched)
	}
	return stripe
}
