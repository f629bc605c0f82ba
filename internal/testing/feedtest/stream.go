// Package feedtest has a random change feed and a plain model of what it does, for the tests of each kind of table.
package feedtest

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/keel/keel/frame"
	"github.com/keel/keel/internal/testing/testkit"
	"github.com/keel/keel/table"
	"github.com/keel/keel/types"
)

// Table is what a stream changes.
type Table interface {
	Apply(ctx context.Context, changes frame.DataFrame, how table.Feed) (table.Result, error)
	AddColumns(ctx context.Context, columns ...types.Field) (table.Result, error)
	RenameColumn(ctx context.Context, from, to string) (table.Result, error)
	DropColumns(ctx context.Context, names ...string) (table.Result, error)
	WidenColumn(ctx context.Context, name string, to types.Type) (table.Result, error)
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// values are those of a row or an event, by the numbers of their columns. One that is left out is omitted.
type values map[int]*int64

type event struct {
	id     int64
	op     string
	values values
}

// The first column is the partition, and is never dropped.
const shopColumn = 0

// Received is what a table has been given.
type Received struct {
	// Names are those of the columns beside the key, by number.
	Names map[int]string
	// Events has true for the sequence of each that was delivered.
	Events map[int]bool
}

// Clone returns a copy that later events do not change.
func (r Received) Clone() Received { return Received{maps.Clone(r.Names), maps.Clone(r.Events)} }

// Stream is a source whose events reach a table late, twice and out of order. It knows nothing of how a table
// remembers: the rows that it expects are those of the delivered events, replayed in order.
type Stream struct {
	*testkit.Random
	Received
	initial map[int64]values
	log     []event
	columns int
	partial bool
	// storesSequence is set if the table has the column seq.
	storesSequence bool

	engine *frame.Engine
	// Path is the folder of the first rows, and Inbox that of the events' files.
	Path, Inbox string
	files       int
}

const keys = 60

// NewStream writes a folder whose files overlap, and which is no table yet.
func NewStream(t *testing.T, engine *frame.Engine, seed int) *Stream {
	s := &Stream{Random: testkit.NewRandom(seed), initial: map[int64]values{}, columns: 3, engine: engine,
		partial: seed%2 == 0, storesSequence: seed%3 == 0, Path: filepath.ToSlash(t.TempDir()), Inbox: t.TempDir()}
	s.Received = Received{map[int]string{shopColumn: "shop", 1: "a", 2: "b"}, map[int]bool{}}
	type row struct{ ID, Seq, Shop, A, B int32 }
	parts := make([][]row, 3)
	for id := range int64(keys * 2 / 3) {
		r, part := row{int32(id), -1, int32(s.IntN(2)), int32(s.IntN(100)), int32(s.IntN(100))}, s.IntN(len(parts))
		s.initial[id] = values{shopColumn: new(int64(r.Shop)), 1: new(int64(r.A)), 2: new(int64(r.B))}
		parts[part] = slices.Insert(parts[part], s.IntN(len(parts[part])+1), r)
	}
	for _, rows := range parts {
		df := frame.FromSlice(engine, rows).SelectExpr("ID AS id", "Seq AS seq", "Shop AS shop", "A AS a", "B AS b")
		if !s.storesSequence {
			df = df.Drop("seq")
		}
		must(df.Write(t.Context(), s.Path, frame.PartitionBy("shop"), frame.Append()))(t)
	}
	return s
}

// Produce adds events to the source's log.
func (s *Stream) Produce(n int) {
	for range n {
		e := event{id: s.Int64N(keys), op: testkit.OneOf(s.Random, "I", "U", "U", "D"), values: values{}}
		for _, column := range slices.Sorted(maps.Keys(s.Names)) {
			switch {
			case e.op == "D" || s.partial && s.IntN(2) == 0:
			case column == shopColumn:
				e.values[column] = new(s.Int64N(3))
			case s.IntN(5) == 0:
				e.values[column] = nil
			default:
				e.values[column] = new(s.Int64N(100))
			}
		}
		s.log = append(s.log, e)
	}
}

// Deliver writes a file of some events into the inbox, most of them recent, and returns its path.
func (s *Stream) Deliver(t *testing.T, n int) string {
	var sequences []int
	for range n {
		seq := len(s.log) - 1 - s.IntN(testkit.OneOf(s.Random, min(n, len(s.log)), len(s.log)))
		sequences = append(sequences, seq)
		s.Events[seq] = true
	}
	s.files++
	return s.write(t, filepath.Join(s.Inbox, fmt.Sprint(s.files, ".jsonl")), sequences)
}

// Repeats writes a file of all events that were delivered, and returns its path.
func (s *Stream) Repeats(t *testing.T) string {
	return s.write(t, filepath.Join(t.TempDir(), "repeats.jsonl"), slices.Sorted(maps.Keys(s.Events)))
}

func (s *Stream) write(t *testing.T, path string, sequences []int) string {
	var lines []byte
	for _, seq := range sequences {
		e := s.log[seq]
		record := map[string]any{"op": e.op, "id": e.id, "seq": seq}
		for column, name := range s.Names {
			if value, ok := e.values[column]; ok || !s.partial {
				record[name] = value
			}
		}
		lines = append(append(lines, must(json.Marshal(record))(t)...), '\n')
	}
	must(0, os.WriteFile(path, lines, 0o666))(t)
	return path
}

// Feed says how to read the events.
func (s *Stream) Feed() table.Feed {
	return table.Feed{Key: []string{"id"}, OpColumn: "op", SequenceColumn: "seq", Upsert: true, Partial: s.partial}
}

// Expected spells the rows that the table must have, in order.
func (s *Stream) Expected() (spelled []string) {
	rows, sequences := maps.Clone(s.initial), map[int64]int{}
	for _, seq := range slices.Sorted(maps.Keys(s.Events)) {
		e, row := s.log[seq], values{}
		if s.partial {
			maps.Copy(row, rows[e.id])
		}
		maps.Copy(row, e.values)
		rows[e.id], sequences[e.id] = row, seq+1
		if e.op == "D" {
			delete(rows, e.id)
		}
	}
	for id, row := range rows {
		text := fmt.Sprint(id)
		if s.storesSequence {
			text += fmt.Sprint(" at ", sequences[id]-1)
		}
		parts := []string{text}
		for _, column := range slices.Sorted(maps.Keys(s.Names)) {
			if value := row[column]; value != nil {
				parts = append(parts, fmt.Sprint(s.Names[column], "=", *value))
			}
		}
		spelled = append(spelled, strings.Join(parts, " "))
	}
	slices.Sort(spelled)
	return spelled
}

// RowsIn spells the rows of a frame as expected does.
func (s *Stream) RowsIn(t *testing.T, df frame.DataFrame) []string {
	t.Helper()
	parts := []string{"string(id)"}
	if s.storesSequence {
		parts = append(parts, "'at ' || string(seq)")
	}
	for _, column := range slices.Sorted(maps.Keys(s.Names)) {
		parts = append(parts, fmt.Sprintf("'%s=' || string(bigint(%[1]s))", s.Names[column]))
	}
	spelled := df.SelectExpr("concat_ws(' ', " + strings.Join(parts, ", ") + ")")
	return slices.Sorted(slices.Values(must(frame.Collect[string](t.Context(), spelled))(t)))
}

// Merge applies some more events.
func (s *Stream) Merge(t *testing.T, target Table) (table.Result, error) {
	s.Produce(testkit.OneOf(s.Random, 1, 10, 40))
	file := s.Deliver(t, testkit.OneOf(s.Random, 1, 10, 40))
	return target.Apply(t.Context(), s.engine.ReadJSON(file), s.Feed())
}

// ChangeColumns renames, drops, widens or adds a column.
func (s *Stream) ChangeColumns(t *testing.T, target Table) (table.Result, error) {
	ctx, numbers := t.Context(), slices.Sorted(maps.Keys(s.Names))
	column := numbers[s.IntN(len(numbers))]
	name := s.Names[column]
	switch kind := s.IntN(5); {
	case kind == 0:
		s.Names[column] += "x"
		return target.RenameColumn(ctx, name, name+"x")
	case kind == 1 && column != shopColumn:
		delete(s.Names, column)
		return target.DropColumns(ctx, name)
	case kind == 2:
		return target.WidenColumn(ctx, "id", types.Decimal(22, 0))
	case kind == 3:
		return target.WidenColumn(ctx, name, types.Decimal(22, 0))
	}
	s.columns++
	s.Names[s.columns] = fmt.Sprint("n", s.columns)
	for seq, e := range s.log { // the source has had the column for long, and only events that are still to come show it
		if s.partial && !s.Events[seq] && e.op != "D" && s.IntN(2) == 0 {
			e.values[s.columns] = new(s.Int64N(100))
		}
	}
	return target.AddColumns(ctx, types.Field{Name: s.Names[s.columns], Type: types.Int})
}
