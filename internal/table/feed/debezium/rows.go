package debezium

import (
	"fmt"
	"slices"
	"strings"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function/jsontext"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// Rows returns the changes. They have the survey's columns, then the op I, U, D or T, the sequence, and, if the survey
// found any, the names in lower case of the columns that an event lacks, and of those that it withholds as unchanged.
func (f Feed) Rows(s Survey) plan.Node {
	return step{Input: f.Events, Work: &decoding{
		Options: f.Options, Connector: s.connector, Columns: s.Columns, Key: f.Key, Table: f.Schema.Names(), Omits: s.Omits,
	}}
}

type decoding struct {
	Options   Options
	Connector string
	Columns   types.Schema
	// Key and Table name the table's key, and all its columns.
	Key, Table []string
	Omits      bool
}

func (*decoding) String() string { return "Decode Debezium's events" }

func (d *decoding) gives() types.Schema {
	c, _ := ordererNamed(d.Connector) // the survey has checked it
	own := types.Schema{{Name: "op", Type: types.String}, {Name: "sequence", Type: c.sequenceType()}}
	if d.Omits {
		names := types.Array(types.String)
		own = append(own, types.Field{Name: "omitted", Type: names}, types.Field{Name: "unchanged", Type: names})
	}
	return slices.Concat(d.Columns, own)
}

func (d *decoding) Open(w *exec.Worker, next exec.Consumer) (exec.Consumer, error) {
	c, err := ordererNamed(d.Connector)
	if err != nil {
		return nil, err
	}
	b := &builder{
		reader: newReader(w, d.Options), connector: c, next: next, batchRows: w.Job.Settings.BatchRows,
		schema: d.gives(), positions: map[string]int{}, position: make([]int64, len(c.fields)),
	}
	for at, field := range d.Columns {
		isNamed := func(name string) bool { return strings.EqualFold(name, field.Name) }
		b.columns = append(b.columns, target{field, strings.ToLower(field.Name),
			slices.ContainsFunc(d.Key, isNamed), slices.ContainsFunc(d.Table, isNamed)})
		b.positions[strings.ToLower(field.Name)] = at
	}
	b.values = make([][]types.Value, len(b.schema))
	b.before, b.after = newImage(len(d.Columns)), newImage(len(d.Columns))
	return b, nil
}

// target is a column of the result.
type target struct {
	types.Field
	folded         string
	isKey, inTable bool
}

// image is an event's before or after, by the columns of the result.
type image struct {
	values []types.Value
	// A column is given if the event has it, be it as a placeholder.
	given, isPlaceholder []bool
}

func newImage(columns int) image {
	return image{make([]types.Value, columns), make([]bool, columns), make([]bool, columns)}
}

// builder makes rows of events.
type builder struct {
	*reader
	connector *connector
	schema    types.Schema
	columns   []target
	// positions finds columns by their names in lower case.
	positions map[string]int
	next      exec.Consumer
	batchRows int

	cells         []cell
	before, after image
	position      []int64
	// values has the rows so far, column by column, and sequences the fields of theirs.
	values    [][]types.Value
	sequences []types.Value
}

func (b *builder) Push(batch *vector.Batch) error {
	for i := range b.values {
		b.values[i] = b.values[i][:0]
	}
	b.sequences = b.sequences[:0]
	if err := b.each(batch, b.add); err != nil {
		return err
	}
	for from, rows := 0, len(b.values[0]); from < rows; from += b.batchRows {
		out := &vector.Batch{Len: min(b.batchRows, rows-from)}
		for i, field := range b.schema {
			out.Columns = append(out.Columns, vector.FromValues(field.Type, b.values[i][from:from+out.Len]...))
		}
		if err := b.next.Push(out); err != nil {
			return err
		}
	}
	return nil
}

func (b *builder) add(e *event) error {
	source := sourceInfo{value: e.source}
	clear(b.position)
	if b.connector == offsets {
		b.position[0], b.position[1], b.position[2] = b.batch, e.partition, e.offset
	} else {
		b.connector.locate(&source, e.op == "r", b.position)
	}
	if source.err != nil {
		return source.err
	}
	switch e.op {
	case "t":
		clear(b.before.values)
		b.emit(b.before, "T", stepRemove)
		return nil
	case "d":
		if err := b.decode(b.before, e, e.before, true); err != nil {
			return err
		}
		b.emit(b.before, "D", stepRemove)
		return b.checkKey(b.before, "before")
	}
	return b.addWrite(e)
}

// addWrite takes a snapshot's row for an update, since the table may have the row and other columns of it.
func (b *builder) addWrite(e *event) error {
	if err := b.decode(b.after, e, e.after, false); err != nil {
		return err
	}
	if e.op == "u" && e.before != nil {
		if err := b.decode(b.before, e, e.before, true); err != nil {
			return err
		}
		if b.changesKey() {
			b.emit(b.before, "D", stepRemove)
			e.op = "c"
		}
	}
	switch e.op {
	case "c":
		b.emit(b.after, "I", stepWrite)
	case "u":
		b.emit(b.after, "U", stepWrite)
	default:
		b.emit(b.after, "U", stepRead)
	}
	return b.checkKey(b.after, "after")
}

// changesKey reports whether before has a whole key, and another than after.
func (b *builder) changesKey() (differs bool) {
	for at, column := range b.columns {
		if column.isKey && !b.before.values[at].Valid {
			return false
		}
		differs = differs || column.isKey && !b.before.values[at].Equal(b.after.values[at])
	}
	return differs
}

func (b *builder) decode(into image, e *event, row jsontext.Value, onlyKey bool) (err error) {
	clear(into.values)
	clear(into.given)
	clear(into.isPlaceholder)
	b.cells = b.cellsOf(b.cells[:0], e, row)
	for _, c := range b.cells {
		at, ok := b.positions[c.folded]
		switch {
		case !ok || onlyKey && !b.columns[at].isKey:
			continue
		case into.given[at]:
			return fmt.Errorf("it has the column `%s` twice, in whatever case or under whatever name", c.name)
		case b.placeholder.matches(c.value):
			into.isPlaceholder[at] = true
		default:
			if into.values[at], err = b.column(c.value, c.form, b.columns[at].Field); err != nil {
				return err
			}
		}
		into.given[at] = true
	}
	return nil
}

func (b *builder) checkKey(row image, name string) error {
	for at, column := range b.columns {
		if column.isKey && !row.values[at].Valid {
			names := list.Map(b.cells, func(c cell) string { return c.name })
			return fmt.Errorf("its %s has no value for `%s`, which is in the table's key. It has the columns %s. "+
				"In PostgreSQL, a delete gives only the replica identity", name, column.Name, shortened(list.Join(names)))
		}
	}
	return nil
}

func (b *builder) emit(row image, op string, step int64) {
	for at, value := range row.values {
		b.values[at] = append(b.values[at], value)
	}
	start := len(b.sequences)
	for _, n := range b.position {
		b.sequences = append(b.sequences, types.IntValue(n))
	}
	b.sequences = append(b.sequences, types.IntValue(step))
	own := b.values[len(b.columns):]
	own[0] = append(own[0], types.TextValue(op))
	own[1] = append(own[1], types.NestedValue(b.sequences[start:]...))
	if len(own) > 2 {
		lacks := func(at int) bool { return !row.given[at] && op == "U" && b.columns[at].inTable }
		withholds := func(at int) bool { return row.isPlaceholder[at] && (op == "I" || op == "U") }
		own[2], own[3] = append(own[2], b.namesOf(lacks)), append(own[3], b.namesOf(withholds))
	}
}

// namesOf returns the names of the columns that pass a test, or null if none does.
func (b *builder) namesOf(test func(at int) bool) types.Value {
	var names []types.Value
	for at, column := range b.columns {
		if test(at) {
			names = append(names, types.TextValue(column.folded))
		}
	}
	return types.Value{Valid: names != nil, Items: names}
}
