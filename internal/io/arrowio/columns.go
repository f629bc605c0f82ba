package arrowio

import (
	"errors"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/ipc"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/io/evolve"
	"github.com/keel/keel/internal/kernel/annotation"
	"github.com/keel/keel/internal/kernel/arrowconv"
	"github.com/keel/keel/types"
)

// column is what a file's schema says of one column.
type column struct {
	types.Field
	meaning
	// refusal is set if the column's values have no SQL type. It is then listed as binary, so that the others can be read.
	refusal error
}

// meaning is what a field says beyond how its values are stored.
type meaning struct {
	annotations annotation.Tree
	// extension names an extension type, at any depth, that Keel lacks.
	extension string
}

func (x *index) describeColumns() error {
	records, err := ipc.NewReaderFromMessageReader(&messages{schema: x.schema})
	if err != nil {
		return err
	}
	for i, field := range rootOf(x.schema).child(messageHeader).tables(schemaFields) {
		stored := records.Schema().Field(i)
		c := column{Field: types.Field{Name: stored.Name, Type: types.Binary}, meaning: meaningOf(field)}
		imported, err := arrowconv.ImportSchema(arrow.NewSchema([]arrow.Field{stored}, nil))
		if lacking, ok := errors.AsType[*fault.Error](err); ok {
			c.refusal = fault.New(lacking.Class, "column `%s`: %s. Leave it out", c.Name, lacking.Message)
		} else if err != nil {
			return err
		} else {
			c.Field = imported[0]
		}
		x.columns = append(x.columns, c)
	}
	return nil
}

// meaningOf reads the flatbuffers, since Arrow's library drops the metadata of a map's key and value.
func meaningOf(field table) (m meaning) {
	var name string
	for _, pair := range field.tables(fieldMetadata) {
		if pair.text(pairKey) == ipc.ExtensionTypeKeyName {
			name = pair.text(pairValue)
		}
	}
	kind := field.GetByteSlot(slot(fieldKind), 0)
	children := list.Map(field.tables(fieldChildren), meaningOf)
	switch {
	case name == arrowconv.UUIDExtension && kind == fixedBinaryKind &&
		field.child(fieldType).int32(fixedBinaryWidth) == annotation.UUIDBytes:
		m.annotations.Kind = annotation.UUID
	case name == arrowconv.VariantExtension:
	case name != "" && name != "arrow.json":
		m.extension = name
	case kind == timeKind:
		m.annotations.Kind = annotation.Time
	case kind == mapKind && len(children) == 1: // its child is the struct of a key and a value
		return children[0]
	default:
		parts := list.Map(children, func(child meaning) annotation.Tree { return child.annotations })
		m.annotations = annotation.Nested(parts...)
		if at := slices.IndexFunc(children, func(child meaning) bool { return child.extension != "" }); at >= 0 {
			m.extension = children[at].extension
		}
	}
	return m
}

func (x *index) fields() types.Schema {
	return list.Map(x.columns, func(c column) types.Field { return c.Field })
}

// checkSupported refuses the first wanted column whose type Keel lacks.
func (x *index) checkSupported(wanted types.Schema, fallback bool) error {
	for _, at := range spelling.MatchFields(wanted, x.fields()) {
		if at < 0 {
			continue
		}
		c := x.columns[at]
		if c.refusal != nil {
			return c.refusal
		}
		if c.extension != "" && !fallback {
			return evolve.Unsupported(c.Name, "of the extension type "+c.extension, c.Type)
		}
	}
	return nil
}
