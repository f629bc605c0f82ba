package connect

import (
	"encoding/binary"
	"fmt"

	"github.com/keel/keel/internal/base/list"
)

// SQL returns the relation of a query, or of a statement that gives no rows.
func SQL(format string, args ...any) *Relation {
	return &Relation{Sql: &Relation_Query{Text: fmt.Sprintf(format, args...)}}
}

func column(name string) *Expression { return &Expression{Column: &Expression_Column{Name: name}} }

// Shuffled sends each row to the partition whose number is in a column.
func (r *Relation) Shuffled(partitions int, by string) *Relation {
	number := &Expression{PartitionNumber: &Expression_PartitionNumber{Number: column(by)}}
	repartition := &Relation_Repartition{Input: r, By: []*Expression{number}, Partitions: int32(partitions)}
	return &Relation{Repartition: repartition}
}

// Python is a function from an iterator of Arrow batches to another, as Spark's mapInArrow takes it.
type Python struct {
	// Source defines build, which takes Arguments as bytes and returns the function and its output's StructType.
	Source    string
	Arguments [][]byte
	// Version must be that of the executors' Python, such as "3.12".
	Version string
	// Inputs are all columns of the input, and Output is the schema in SQL.
	Inputs []string
	Output string
}

// Mapped passes each partition through a Python function.
func (r *Relation) Mapped(p Python) *Relation {
	const mapInArrow = 207
	output := &Type{Unparsed: &Type_Unparsed{Text: p.Output}}
	python := &Function_Python{Output: output, EvalType: mapInArrow, Pickle: p.pickle(), Version: p.Version}
	function := &Function{Name: "keel", Deterministic: true, Arguments: list.Map(p.Inputs, column), Python: python}
	return &Relation{MapPartitions: &Relation_MapPartitions{Input: r, Function: function}}
}

// pickle spells eval(expression, {"source": Source, "arguments": Arguments}) in protocol 3, so that the client needs no
// Python.
func (p Python) pickle() []byte {
	out := []byte("\x80\x03cbuiltins\neval\n(")
	sized := func(opcode byte, data []byte) {
		out = append(binary.LittleEndian.AppendUint32(append(out, opcode), uint32(len(data))), data...)
	}
	const text, data = 'X', 'B'
	sized(text, []byte("(exec(source, globals()), build(*arguments))[1]"))
	out = append(out, "}("...) // an empty dictionary, and the mark of its items
	sized(text, []byte("source"))
	sized(text, []byte(p.Source))
	sized(text, []byte("arguments"))
	out = append(out, '(')
	for _, argument := range p.Arguments {
		sized(data, argument)
	}
	return append(out, "tutR."...) // end the arguments, set the items, end eval's arguments, call it, stop
}

// Rows is the plan that gives a relation's rows.
func (r *Relation) Rows() *Plan { return &Plan{Root: r} }

// AsView is the plan that names a relation for the session's SQL.
func (r *Relation) AsView(name string) *Plan {
	return &Plan{Command: &Plan_Command{CreateView: &Plan_Command_View{Input: r, Name: name}}}
}
