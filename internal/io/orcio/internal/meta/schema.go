package meta

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/types"
)

// Kind is a type of ORC's, by its number in a file.
type Kind uint64

// The kinds. A Timestamp is the time on the writer's clock, and an Instant is in UTC.
const (
	Boolean Kind = iota
	Byte
	Short
	Int
	Long
	Float
	Double
	String
	Binary
	Timestamp
	List
	Map
	Struct
	Union
	Decimal
	Date
	Varchar
	Char
	Instant
	Geometry
	Geography
)

const (
	mostColumns, mostDepth = 1 << 17, 100
	// sparkTypeAttribute names the type that a column has in Spark.
	sparkTypeAttribute = "spark.sql.catalyst.type"
	fieldIDAttribute   = "iceberg.id"
)

var errTooManyColumns = fault.Unsupported("an ORC file of over %d columns or %d levels", mostColumns, mostDepth)

var plainTypes = map[Kind]types.Type{
	Boolean: types.Boolean, Byte: types.Byte, Short: types.Short, Int: types.Int, Long: types.Long, Float: types.Float,
	Double: types.Double, String: types.String, Binary: types.Binary, Timestamp: types.Timestamp, Date: types.Date,
	Varchar: types.String, Char: types.String, Instant: types.Timestamp, Geometry: types.Binary, Geography: types.Binary,
}

// Node is a column, or a part of one.
type Node struct {
	ID   int
	Kind Kind
	// Path names it in messages.
	Path     string
	Type     types.Type
	Children []*Node
	// Length is the characters of a Char.
	Length int
	// Unsupported says what the node is, if Type is only how that is stored.
	Unsupported string
	IsEncrypted bool
	// FieldID is Iceberg's, if HasFieldID is set.
	FieldID    int32
	HasFieldID bool
}

// typeReader builds the tree from the footer's list, which has the types in the order of a walk from the root.
type typeReader struct {
	parser
	messages [][]byte
	nodes    []*Node
}

func parseTypes(messages [][]byte) ([]*Node, error) {
	r := &typeReader{messages: messages}
	root, err := r.node(0, "", 0)
	switch {
	case err != nil:
		return nil, err
	case r.failed || len(r.nodes) != len(messages):
		return nil, errFooter
	case root.Kind != Struct:
		return nil, fault.Unsupported("an ORC file whose root is a %s, and not a struct", root.Type)
	}
	return r.nodes, nil
}

func (r *typeReader) node(id int64, path string, depth int) (*Node, error) {
	if depth > mostDepth {
		return nil, errTooManyColumns
	}
	if id != int64(len(r.nodes)) || id >= int64(len(r.messages)) {
		return nil, errFooter
	}
	n := &Node{ID: int(id), Path: path}
	r.nodes = append(r.nodes, n)
	var children []int64
	var names []string
	var sparkType string
	precision, scale := 0, 10 // Hive 0.11 states neither
	for field := range r.fields(r.messages[id]) {
		switch field.id {
		case 1:
			n.Kind = Kind(field.number)
		case 2:
			children = r.appendNumbers(children, field)
		case 3:
			names = append(names, string(field.bytes))
		case 4:
			n.Length = int(field.size())
		case 5:
			precision = int(field.size())
		case 6:
			scale = int(field.size())
		case 7:
			switch key, value := r.attribute(field.bytes); key {
			case sparkTypeAttribute:
				sparkType = value
			case fieldIDAttribute:
				id, err := strconv.ParseInt(value, 10, 32)
				n.FieldID, n.HasFieldID = int32(id), err == nil
			}
		}
		if len(names) > mostColumns || len(children) > mostColumns {
			return nil, errTooManyColumns
		}
	}
	if n.Kind == Decimal && precision == 0 {
		precision, scale = types.MaxPrecision, 10
	}
	if err := n.setType(names, len(children), precision, scale); err != nil {
		return nil, err
	}
	for i, id := range children {
		field := &n.Type.Fields[i]
		const longestPath = 200
		child, err := r.node(id, strings.TrimPrefix(path[:min(len(path), longestPath)]+"."+field.Name, "."), depth+1)
		if err != nil {
			return nil, err
		}
		n.Children, field.Type = append(n.Children, child), child.Type
	}
	n.applySparkType(sparkType)
	return n, nil
}

func (p *parser) attribute(attribute []byte) (key, value string) {
	for field := range p.fields(attribute) {
		switch field.id {
		case 1:
			key = string(field.bytes)
		case 2:
			value = string(field.bytes)
		}
	}
	return key, value
}

// setType leaves the types of the fields to be filled in.
func (n *Node) setType(names []string, children, precision, scale int) error {
	switch n.Kind {
	case List:
		n.Type = types.Array(types.Void)
	case Map:
		n.Type = types.Map(types.Void, types.Void)
	case Struct:
		n.Type = types.Struct()
		for _, name := range names {
			n.Type.Fields = append(n.Type.Fields, types.Field{Name: name})
		}
	case Union:
		n.Type, n.Unsupported = types.Struct(), "a union"
		for i := range children {
			n.Type.Fields = append(n.Type.Fields, types.Field{Name: fmt.Sprint("member", i)})
		}
	case Decimal:
		if precision > types.MaxPrecision || scale > precision {
			return errFooter
		}
		n.Type = types.Decimal(precision, scale)
	case Geometry, Geography:
		n.Type, n.Unsupported = types.Binary, "a GEOMETRY or a GEOGRAPHY"
	default:
		if n.Kind > Geography {
			return fault.Unsupported("the ORC type with the number %d, of column `%s`", n.Kind, n.Path)
		}
		n.Type = plainTypes[n.Kind]
	}
	if len(n.Type.Fields) != children {
		return errFooter
	}
	return nil
}

func (n *Node) applySparkType(name string) {
	collation, isCollated := strings.CutPrefix(name, "string collate ")
	switch {
	case isCollated && !strings.EqualFold(collation, "UTF8_BINARY"):
		n.Unsupported = "text with the collation " + collation
	case name == "" || name == n.Type.String() || n.Kind != Int && n.Kind != Long:
	case n.Kind == Long && name == types.TimestampNTZ.String():
		n.Type = types.TimestampNTZ
	default:
		if t, ok := calendar.IntervalNamed(name); ok && kinds[t.Kind] == n.Kind {
			n.Type = t
		} else if !slices.Contains([]string{"integer", "long"}, name) {
			n.Unsupported = "of Spark's type " + name
		}
	}
}

// kinds has what Spark writes each type as.
var kinds = map[types.Kind]Kind{
	types.KindBoolean: Boolean, types.KindByte: Byte, types.KindShort: Short, types.KindInt: Int, types.KindLong: Long,
	types.KindFloat: Float, types.KindDouble: Double, types.KindDecimal: Decimal, types.KindString: String,
	types.KindBinary: Binary, types.KindDate: Date, types.KindTimestamp: Timestamp, types.KindTimestampNTZ: Long,
	types.KindYearMonthInterval: Int, types.KindDayTimeInterval: Long, types.KindArray: List, types.KindMap: Map,
	types.KindStruct: Struct,
}

// AppendNodes appends the nodes with which a type is written.
func AppendNodes(nodes []*Node, t types.Type, path string) (_ []*Node, err error) {
	kind, ok := kinds[t.Kind]
	if !ok {
		return nil, fault.New("UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE",
			"column `%s` is %s, which ORC cannot hold. Cast it to another type", path, t)
	}
	n := &Node{ID: len(nodes), Kind: kind, Path: path, Type: t}
	nodes = append(nodes, n)
	for _, field := range t.Fields {
		id := len(nodes)
		if nodes, err = AppendNodes(nodes, field.Type, strings.TrimPrefix(path+"."+field.Name, ".")); err != nil {
			return nil, err
		}
		n.Children = append(n.Children, nodes[id])
	}
	return nodes, nil
}

func (n *Node) encode() message {
	var children []int64
	for _, child := range n.Children {
		children = append(children, int64(child.ID))
	}
	m := message{}.number(1, int64(n.Kind)).packed(2, children...)
	switch {
	case n.Kind == Struct:
		for _, field := range n.Type.Fields {
			m = m.text(3, field.Name)
		}
	case n.Kind == Decimal:
		m = m.number(5, int64(n.Type.Precision)).number(6, int64(n.Type.Scale))
	case n.Type.IsInterval() || n.Type.Kind == types.KindTimestampNTZ:
		m = m.bytes(7, message{}.text(1, sparkTypeAttribute).text(2, n.Type.String()))
	}
	return m
}
