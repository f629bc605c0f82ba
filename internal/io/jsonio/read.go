// Package jsonio reads and writes JSON Lines, and reads arrays of objects. Programs use it through a frame.
package jsonio

import (
	"slices"

	"golang.org/x/text/encoding"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/io/internal/cells"
	"github.com/keel/keel/internal/io/internal/textfile"
	"github.com/keel/keel/internal/io/option"
)

type readOptions struct {
	rules     cells.Rules
	encoding  encoding.Encoding
	multiLine string
	choices   cells.JSONChoices
	inferAll  bool
}

func newReadOptions(set *option.Set, session settings.Semantics) (*readOptions, error) {
	o := &readOptions{
		rules: cells.ReadRules(set, session), encoding: textfile.Encoding(set),
		multiLine: set.Choice("multiLine", "true", "false"), choices: cells.JSONChoices{
			PrimitivesAsString: set.Bool("primitivesAsString", false), PrefersDecimal: set.Bool("prefersDecimal", false),
			DropFieldIfAllNull: set.Bool("dropFieldIfAllNull", false),
		},
	}
	// A sample cannot show that a field is always null.
	o.inferAll = o.rules.InfersFromAll(set.Choice("inferSchema", "true", "all")) || o.choices.DropFieldIfAllNull
	o.rules.Base64, o.rules.Marks = true, cells.Plain
	return o, set.Err()
}

// Reader is the [dataset.Format] of JSON files. Its pieces are ranges of bytes.
type Reader struct{}

// Split implements [dataset.Format].
func (Reader) Split(file dataset.File, request *dataset.Request) ([]dataset.Piece, error) {
	options, err := newReadOptions(cells.WithoutPatterns(request.Options), settings.Semantics{})
	if err != nil {
		return nil, err
	}
	text, err := textfile.Text{File: file, Encoding: options.encoding}.Marked()
	if err != nil {
		return nil, err
	}
	whole, err := options.isDocument(text)
	if err != nil {
		return nil, err
	}
	return cells.Pieces(text, request, whole)
}

// NewReader implements [dataset.Format].
func (Reader) NewReader(w *exec.Worker, request *dataset.Request) (dataset.PieceReader, error) {
	options, err := newReadOptions(option.NewSet(request.Options), w.Job.Settings.Semantics)
	if err != nil {
		return nil, err
	}
	table, err := cells.NewTable(request, &options.rules)
	if err != nil {
		return nil, err
	}
	g := &gatherer{Table: table, batchRows: w.Job.Settings.BatchRows, names: cells.Names{Others: table.Findings.Columns}}
	g.decoder.Lenient = options.rules.Mode == cells.Permissive
	g.decoder.SkipsUnknown = g.decoder.Lenient || options.choices.DropFieldIfAllNull
	g.decoder.Exact = options.rules.Exact && !g.decoder.Lenient
	isOmitted := func(c *cells.Column) bool { return c.Name == dataset.OmittedColumn }
	if at := slices.IndexFunc(table.Columns, isOmitted); at >= 0 {
		g.omitted = table.Columns[at]
	}
	scope := w.Memory.Child("reading JSON")
	return func(file dataset.File, piece dataset.Piece, out exec.Consumer) error {
		text, err := textfile.OpenToScan(w, scope, file, options.encoding)
		if err != nil {
			return err
		}
		rows := records{visitor: g, mode: options.rules.Mode}
		if rows.isDocument, err = options.isDocument(text); err != nil {
			return err
		}
		g.out = out
		g.Reset()
		return text.ReadLines(piece, 0, func(block textfile.Block) (int, error) {
			used, err := rows.parse(block)
			if err == nil {
				err = g.Flush(out)
			}
			return used, err
		})
	}, nil
}

// WithOmitted implements [dataset.RecordOmitter].
func (Reader) WithOmitted(findings []byte) ([]byte, error) { return cells.WithOmitted(findings) }

// Respelled implements [dataset.Respeller].
func (Reader) Respelled(findings []byte) []string { return cells.Respelled(findings) }

// gatherer is the [visitor] that fills batches.
type gatherer struct {
	*cells.Table
	decoder   cells.Decoder
	names     cells.Names
	batchRows int
	out       exec.Consumer
	// omitted is nil unless it is wanted.
	omitted *cells.Column
}

func (g *gatherer) row(j *cells.JSON) error {
	g.decoder.JSON = *j
	if err := g.decoder.Fields(g.Columns, &g.names, len(g.Starts), !g.Findings.Declared); err != nil {
		return err
	}
	if g.omitted != nil {
		g.AddOmitted(g.omitted)
	}
	start := j.At
	*j = g.decoder.JSON
	return g.blank(start)
}

func (g *gatherer) drop() {
	for _, column := range g.Columns {
		column.Truncate(len(g.Starts))
	}
}

func (g *gatherer) blank(start int) error { return g.EndRow(start, g.batchRows, g.out) }
