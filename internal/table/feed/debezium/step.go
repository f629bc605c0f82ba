package debezium

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function/jsontext"
	"github.com/keel/keel/internal/physical/portable"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// step is the plan node of this package's operators. Its input has the JSON of each event, and the name of its file.
type step struct {
	Input   plan.Node
	Work    work
	Columns []expr.Column
}

// work is an operator that is plain data.
type work interface {
	exec.Operator
	fmt.Stringer
	gives() types.Schema
}

var _ = portable.Declare(&surveying{}, &decoding{})

func (s step) Inputs() []plan.Node   { return []plan.Node{s.Input} }
func (s step) Output() []expr.Column { return s.Columns }
func (s step) String() string        { return s.Work.String() }

func (s step) WithInputs(inputs ...plan.Node) plan.Node {
	s.Input = inputs[0]
	return s
}

func (s step) Analyze(analysis plan.Analysis) (plan.Node, error) {
	s.Columns = list.Map(s.Work.gives(), func(f types.Field) expr.Column { return analysis.NewColumn(f.Name, f.Type) })
	return s, nil
}

// Operator implements [logical.Executable].
func (s step) Operator() (_ exec.Operator, needsWholePartitions bool) { return s.Work, false }

// reader is what one worker needs to go through events and their columns.
type reader struct {
	decoder
	events      eventReader
	placeholder placeholder
	// named has the forms that the option gives, by the columns' names in lower case.
	named map[string]*form
	// lowered remembers what the table calls columns, in lower case.
	lowered, renamed map[string]string
	batch            int64
}

func newReader(w *exec.Worker, options Options) *reader {
	r := &reader{
		decoder:     decoder{zone: w.Job.Settings.Zone, truncatesNanos: options.TruncateNanoseconds},
		placeholder: newPlaceholder(options.Placeholder), named: map[string]*form{}, lowered: map[string]string{},
		renamed: options.Renamed, batch: options.Batch, events: eventReader{hasOffsets: options.Batch > 0},
	}
	for column, name := range options.Types {
		r.named[column] = namedForm(name)
	}
	return r
}

// each visits the events of a batch that change rows.
func (r *reader) each(batch *vector.Batch, visit func(*event) error) error {
	lines := batch.Columns[0].Flat()
	var e event
	for row, line := range vector.Values[string](lines) {
		if lines.IsNull(row) {
			continue
		}
		var err error
		if lines.Type.Kind == types.KindBinary && !utf8.ValidString(line) {
			err = errors.New("it is not text. The connector's value.converter must be the JsonConverter, " +
				"or else the option avroSchema must be given")
		} else if e, err = r.events.read(line); err == nil && e.op != "" {
			if r.events.hasOffsets {
				e.partition, e.offset = batch.Columns[2].Value(row).Low, batch.Columns[3].Value(row).Low
			}
			err = visit(&e)
		}
		if err != nil {
			// A schema would fill the message, and tell the event from no other.
			shown := shortened(line[max(strings.Index(line, `"payload":`), 0):])
			return fault.New("INVALID_CHANGE_FEED", "cannot read an event of %s: %w. The event is %s",
				batch.Columns[1].Value(row).Text, err, strings.ToValidUTF8(shown, "?"))
		}
	}
	return nil
}

// cell is the value of one column in an event.
type cell struct {
	// name is as the event spells it, and folded is the table's in lower case.
	name, folded string
	value        jsontext.Value
	form         *form
}

// cellsOf appends those of an event's before or after.
func (r *reader) cellsOf(cells []cell, e *event, image jsontext.Value) []cell {
	for name, value := range image.Items() {
		folded, ok := r.lowered[name]
		if !ok {
			folded = strings.Clone(strings.ToLower(cmp.Or(r.renamed[strings.ToLower(name)], name)))
			r.lowered[strings.Clone(name)] = folded
		}
		f := e.row.field(len(cells), name)
		if f == nil {
			f = r.named[folded]
		}
		cells = append(cells, cell{name, folded, value, f})
	}
	return cells
}
