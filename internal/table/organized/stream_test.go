package organized_test

import (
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

// values are those of a row or an event, by the numbers of their columns. One that is left out is omitted.
type values map[int]*int64

type event struct {
	id     int64
	op     string
	values values
}

// The first column is the partition, and is never dropped.
const shopColumn = 0

// received is what a table has been given.
type received struct {
	// names are those of the columns beside the key, by number.
	names map[int]string
	// events has true for the sequence of each that was delivered.
	events map[int]bool
}

func (r received) clone() received { return received{maps.Clone(r.names), maps.Clone(r.events)} }

// stream is a source whose events reach a table late, twice and out of order. It knows nothing of how a table
// remembers: the rows that it expects are those of the delivered events, replayed in order.
type stream struct {
	*testkit.Random
	received
	initial map[int64]values
	log     []event
	columns int
	partial bool
	// storesSequence is set if the table has the column seq.
	storesSequence bool

	engine      *frame.Engine
	table       frame.OrganizedTable
	path, inbox string
	files       int
}

const streamKeys = 60

// newStream writes a folder whose files overlap, and which is no table yet.
func newStream(t *testing.T, engine *frame.Engine, seed int) *stream {
	s := &stream{Random: testkit.NewRandom(seed), initial: map[int64]values{}, columns: 3, engine: engine,
		partial: seed%2 == 0, storesSequence: seed%3 == 0, path: filepath.ToSlash(t.TempDir()), inbox: t.TempDir()}
	s.received = received{map[int]string{shopColumn: "shop", 1: "a", 2: "b"}, map[int]bool{}}
	s.table = engine.OrganizedTable(s.path)
	type row struct{ ID, Seq, Shop, A, B int32 }
	parts := make([][]row, 3)
	for id := range int64(streamKeys * 2 / 3) {
		r, part := row{int32(id), -1, int32(s.IntN(2)), int32(s.IntN(100)), int32(s.IntN(100))}, s.IntN(len(parts))
		s.initial[id] = values{shopColumn: new(int64(r.Shop)), 1: new(int64(r.A)), 2: new(int64(r.B))}
		parts[part] = slices.Insert(parts[part], s.IntN(len(parts[part])+1), r)
	}
	for _, rows := range parts {
		df := frame.FromSlice(engine, rows).SelectExpr("ID AS id", "Seq AS seq", "Shop AS shop", "A AS a", "B AS b")
		if !s.storesSequence {
			df = df.Drop("seq")
		}
		must(df.Write(t.Context(), s.path, frame.PartitionBy("shop"), frame.Append()))(t)
	}
	return s
}

// produce adds events to the source's log.
func (s *stream) produce(n int) {
	for range n {
		e := event{id: s.Int64N(streamKeys), op: testkit.OneOf(s.Random, "I", "U", "U", "D"), values: values{}}
		for _, column := range slices.Sorted(maps.Keys(s.names)) {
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

// deliver writes a file of some events into the inbox, most of them recent, and returns its path.
func (s *stream) deliver(t *testing.T, n int) string {
	var sequences []int
	for range n {
		seq := len(s.log) - 1 - s.IntN(testkit.OneOf(s.Random, min(n, len(s.log)), len(s.log)))
		sequences = append(sequences, seq)
		s.events[seq] = true
	}
	s.files++
	return s.write(t, filepath.Join(s.inbox, fmt.Sprint(s.files, ".jsonl")), sequences)
}

// repeats writes a file of all events that were delivered, and returns its path.
func (s *stream) repeats(t *testing.T) string {
	return s.write(t, filepath.Join(t.TempDir(), "repeats.jsonl"), slices.Sorted(maps.Keys(s.events)))
}

func (s *stream) write(t *testing.T, path string, sequences []int) string {
	var lines []byte
	for _, seq := range sequences {
		e := s.log[seq]
		record := map[string]any{"op": e.op, "id": e.id, "seq": seq}
		for column, name := range s.names {
			if value, ok := e.values[column]; ok || !s.partial {
				record[name] = value
			}
		}
		lines = append(append(lines, must(json.Marshal(record))(t)...), '\n')
	}
	must(0, os.WriteFile(path, lines, 0o666))(t)
	return path
}

func (s *stream) feed() table.Feed {
	return table.Feed{OpColumn: "op", SequenceColumn: "seq", Upsert: true, Partial: s.partial}
}

func (s *stream) expected() (spelled []string) {
	rows, sequences := maps.Clone(s.initial), map[int64]int{}
	for _, seq := range slices.Sorted(maps.Keys(s.events)) {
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
		for _, column := range slices.Sorted(maps.Keys(s.names)) {
			if value := row[column]; value != nil {
				parts = append(parts, fmt.Sprint(s.names[column], "=", *value))
			}
		}
		spelled = append(spelled, strings.Join(parts, " "))
	}
	slices.Sort(spelled)
	return spelled
}

// rowsIn spells the rows of a frame as expected does.
func (s *stream) rowsIn(t *testing.T, df frame.DataFrame) []string {
	t.Helper()
	parts := []string{"string(id)"}
	if s.storesSequence {
		parts = append(parts, "'at ' || string(seq)")
	}
	for _, column := range slices.Sorted(maps.Keys(s.names)) {
		parts = append(parts, fmt.Sprintf("'%s=' || string(bigint(%[1]s))", s.names[column]))
	}
	spelled := df.SelectExpr("concat_ws(' ', " + strings.Join(parts, ", ") + ")")
	return slices.Sorted(slices.Values(must(frame.Collect[string](t.Context(), spelled))(t)))
}

func (s *stream) merge(t *testing.T) (table.Result, error) {
	s.produce(testkit.OneOf(s.Random, 1, 10, 40))
	file := s.deliver(t, testkit.OneOf(s.Random, 1, 10, 40))
	return s.table.Apply(t.Context(), s.engine.ReadJSON(file), s.feed())
}

func (s *stream) changeColumns(t *testing.T) (table.Result, error) {
	ctx, numbers := t.Context(), slices.Sorted(maps.Keys(s.names))
	column := numbers[s.IntN(len(numbers))]
	name := s.names[column]
	switch kind := s.IntN(5); {
	case kind == 0:
		s.names[column] += "x"
		return s.table.RenameColumn(ctx, name, name+"x")
	case kind == 1 && column != shopColumn:
		delete(s.names, column)
		return s.table.DropColumns(ctx, name)
	case kind == 2:
		return s.table.WidenColumn(ctx, "id", types.Decimal(22, 0))
	case kind == 3:
		return s.table.WidenColumn(ctx, name, types.Decimal(22, 0))
	}
	s.columns++
	s.names[s.columns] = fmt.Sprint("n", s.columns)
	for seq, e := range s.log { // the source has had the column for long, and only events that are still to come show it
		if s.partial && !s.events[seq] && e.op != "D" && s.IntN(2) == 0 {
			e.values[s.columns] = new(s.Int64N(100))
		}
	}
	return s.table.AddColumns(ctx, types.Field{Name: s.names[s.columns], Type: types.Int})
}
