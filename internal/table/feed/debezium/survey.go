package debezium

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/io/evolve"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// Feed is events, and what is known of the table that they are for.
type Feed struct {
	// Events has two columns: the JSON of an event, as text or bytes, and what to call its file in a message. With a
	// batch in the options, it also has each event's partition and offset.
	Events  plan.Node
	Options Options
	Schema  types.Schema
	Key     []string
	// Widens lets a column have a wider type than the table's.
	Widens bool
}

// Survey is what all events show.
type Survey struct {
	// Ordering names what the positions count. It is empty if no event changes a row.
	Ordering string
	// Columns are the key, and the others that some event has. Those of the table have its names.
	Columns types.Schema
	// Omits is set if some event may leave a column as it is.
	Omits bool

	connector string
}

// IsByOffsets reports whether the events have no position of their own. Their sequences then have [PartitionField].
func (s Survey) IsByOffsets() bool { return s.connector == byOffsets }

// Survey reads the events once, with a function that collects the rows of a plan.
func (f Feed) Survey(collect func(plan.Node) ([][]types.Value, error)) (Survey, error) {
	rows, err := collect(step{Input: f.Events, Work: &surveying{f.Options, f.Schema, f.Widens}})
	if err != nil {
		return Survey{}, err
	}
	all := newFindings()
	for _, row := range rows {
		var news finding
		if err := json.Unmarshal([]byte(row[0].Text), &news); err != nil {
			return Survey{}, err
		}
		if _, err := all.add(news); err != nil {
			return Survey{}, fault.New("INVALID_CHANGE_FEED", "%w", err)
		}
	}
	if len(all.origins) == 0 {
		return Survey{}, nil
	}
	return f.conclude(all)
}

func (f Feed) conclude(all *findings) (s Survey, err error) {
	byName := func(a, b origin) int { return cmp.Compare(a.String(), b.String()) }
	origins := slices.SortedFunc(maps.Keys(all.origins), byName)
	if len(origins) > 1 && origins[0].Table == origins[1].Table &&
		slices.ContainsFunc(origins[:2], func(o origin) bool { return o.Connector == byOffsets }) {
		return s, fault.New("INVALID_CHANGE_FEED",
			"some events of %s have a position in the database's log, and others have none", origins[0].name())
	} else if len(origins) > 1 {
		return s, fault.New("INVALID_CHANGE_FEED", "the events are of more than one table, such as %s and %s. "+
			"Give the files of one table's topic", origins[0], origins[1])
	}
	c, err := ordererNamed(origins[0].Connector)
	if err != nil {
		return s, err
	}
	s.Ordering, s.connector = c.ordering+" of "+origins[0].name(), origins[0].Connector
	s.Omits = all.width < len(all.columns)
	for _, field := range f.Schema {
		found, ok := all.columns[strings.ToLower(field.Name)]
		if ok || slices.ContainsFunc(f.Key, func(name string) bool { return strings.EqualFold(name, field.Name) }) {
			s.Columns = append(s.Columns, types.Field{Name: field.Name, Type: found.typeOr(field.Type)})
		}
		delete(all.columns, strings.ToLower(field.Name))
	}
	for _, extra := range slices.SortedFunc(maps.Values(all.columns), func(a, b column) int {
		return cmp.Or(cmp.Compare(a.Position, b.Position), cmp.Compare(a.Name, b.Name))
	}) {
		// A column of nulls with no schema has no value to lose, and no type to be added with.
		if t := extra.typeOr(types.Void); t.Kind != types.KindVoid {
			s.Columns = append(s.Columns, types.Field{Name: extra.Name, Type: settled(t)})
		}
	}
	return s, nil
}

// finding is one thing that an event showed.
type finding struct {
	Origin *origin `json:",omitempty"`
	Column *column `json:",omitempty"`
	// Width is how many values a row had, other than placeholders.
	Width *int `json:",omitempty"`
}

type origin struct {
	Connector string
	Table     [3]string
}

func (o origin) name() string {
	return strings.Join(list.Filter(o.Table[:], func(part string) bool { return part != "" }), ".")
}

func (o origin) String() string { return o.name() + " in " + o.Connector }

type column struct {
	Name     string
	Position int
	// Stated is the type by schemas or by the table, and Inferred that by the values which have neither.
	Stated, Inferred types.Type
}

func (c column) typeOr(otherwise types.Type) types.Type {
	for _, t := range []types.Type{c.Stated, c.Inferred} {
		if t.Kind != types.KindVoid {
			return t
		}
	}
	return otherwise
}

// findings are the same in whatever order they were added.
type findings struct {
	origins map[origin]bool
	// columns go by their names in lower case.
	columns map[string]column
	width   int
}

func newFindings() *findings {
	return &findings{origins: map[origin]bool{}, columns: map[string]column{}, width: math.MaxInt}
}

// add takes in a finding, and reports whether it was news.
func (all *findings) add(f finding) (isNews bool, _ error) {
	switch {
	case f.Origin != nil:
		isNews, all.origins[*f.Origin] = !all.origins[*f.Origin], true
	case f.Width != nil:
		isNews, all.width = *f.Width < all.width, min(all.width, *f.Width)
	case f.Column != nil:
		c := *f.Column
		folded := strings.ToLower(c.Name)
		known, ok := all.columns[folded]
		stated, statedOK := evolve.Widen(known.Stated, c.Stated)
		inferred, inferredOK := evolve.Widen(known.Inferred, c.Inferred)
		if !statedOK || !inferredOK {
			return false, fmt.Errorf("the column `%s` is %s in some events, and %s in others",
				c.Name, known.typeOr(types.Void), c.typeOr(types.Void))
		}
		isNews = !ok || !stated.Equal(known.Stated) || !inferred.Equal(known.Inferred) || c.Position > known.Position
		all.columns[folded] = column{max(c.Name, known.Name), max(c.Position, known.Position), stated, inferred}
	}
	return isNews, nil
}

// surveying gives each finding that is news to its worker as a row of JSON.
type surveying struct {
	Options Options
	Schema  types.Schema
	Widens  bool
}

func (*surveying) String() string      { return "Survey Debezium's events" }
func (*surveying) gives() types.Schema { return types.Schema{{Name: "finding", Type: types.String}} }

func (s *surveying) Open(w *exec.Worker, next exec.Consumer) (exec.Consumer, error) {
	table := map[string]types.Type{}
	for _, field := range s.Schema {
		table[strings.ToLower(field.Name)] = field.Type
	}
	return &surveyor{reader: newReader(w, s.Options), table: table, widens: s.Widens, all: newFindings(), next: next}, nil
}

type surveyor struct {
	*reader
	table  map[string]types.Type
	widens bool
	next   exec.Consumer

	all   *findings
	news  []types.Value
	cells []cell
}

func (s *surveyor) Push(batch *vector.Batch) error {
	s.news = s.news[:0]
	if err := s.each(batch, s.look); err != nil {
		return err
	}
	for news := range slices.Chunk(s.news, vector.BatchRows) {
		column := vector.FromValues(types.String, news...)
		if err := s.next.Push(&vector.Batch{Len: len(news), Columns: []*vector.Vector{column}}); err != nil {
			return err
		}
	}
	return nil
}

func (s *surveyor) look(e *event) error {
	if o := (origin{e.connector, e.table()}); !s.all.origins[o] {
		kept := origin{Connector: strings.Clone(o.Connector), Table: [3]string(list.Map(o.Table[:], strings.Clone))}
		if err := s.note(finding{Origin: &kept}); err != nil {
			return err
		}
	}
	if e.op == "d" || e.op == "t" {
		return nil
	}
	s.cells = s.cellsOf(s.cells[:0], e, e.after)
	width := 0
	for position, c := range s.cells {
		isAvailable := !s.placeholder.matches(c.value)
		if isAvailable {
			width++
		}
		if err := s.lookAt(c, position, isAvailable); err != nil {
			return err
		}
	}
	if width >= s.all.width {
		return nil
	}
	return s.note(finding{Width: new(width)})
}

func (s *surveyor) lookAt(c cell, position int, isAvailable bool) error {
	t, inTable := s.table[c.folded]
	if _, isKnown := s.all.columns[c.folded]; isKnown && inTable && !s.widens {
		return nil
	}
	found := column{Name: strings.Clone(c.name), Position: position}
	switch {
	case inTable && s.widens && isAvailable:
		found.Stated = s.widened(t, c.value, c.form)
	case inTable:
		found.Stated = t
	case !isAvailable && c.form != nil:
		found.Stated = c.form.naturalType()
	case c.form != nil:
		found.Stated = typeOf(c.value, c.form)
	default:
		found.Inferred = typeOf(c.value, nil)
	}
	return s.note(finding{Column: &found})
}

func (s *surveyor) note(f finding) error {
	if isNews, err := s.all.add(f); !isNews {
		return err
	}
	text, err := json.Marshal(f)
	s.news = append(s.news, types.TextValue(string(text)))
	return err
}
