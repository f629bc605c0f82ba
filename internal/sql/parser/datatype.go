package parser

import (
	"strconv"

	"github.com/keel/keel/types"
)

var plainTypes = map[string]types.Type{
	"VOID": types.Void, "BOOLEAN": types.Boolean, "TINYINT": types.Byte, "BYTE": types.Byte,
	"SMALLINT": types.Short, "SHORT": types.Short, "INT": types.Int, "INTEGER": types.Int,
	"BIGINT": types.Long, "LONG": types.Long, "FLOAT": types.Float, "REAL": types.Float, "DOUBLE": types.Double,
	"STRING": types.String, "BINARY": types.Binary, "DATE": types.Date, "VARIANT": types.Variant,
	"TIME":      types.Time(types.MaxTimePrecision),
	"TIMESTAMP": types.Timestamp, "TIMESTAMP_LTZ": types.Timestamp, "TIMESTAMP_NTZ": types.TimestampNTZ,
}

func (p *parser) plainType(name string) (types.Type, bool) {
	if name == "TIMESTAMP" && p.env.TimestampIsNTZ {
		return types.TimestampNTZ, true
	}
	t, ok := plainTypes[name]
	return t, ok
}

func (p *parser) dataType() types.Type {
	defer p.restoreDepth(p.depth)
	p.deepen()
	if p.accept("TIMESTAMP", "WITHOUT", "TIME", "ZONE") {
		return types.TimestampNTZ
	}
	if p.peek(0).kind != tokenWord {
		p.unexpected("a type")
	}
	if p.atAny("GEOMETRY", "GEOGRAPHY") {
		p.refuse("the type %s", p.peek(0).key)
	}
	name := p.take()
	switch name.key {
	case "DECIMAL", "DEC", "NUMERIC":
		return p.decimalType(name)
	case "CHAR", "CHARACTER", "VARCHAR":
		if !p.at("(") {
			p.failAt(name.origin, "DATATYPE_MISSING_SIZE", "%s needs a length, as in %[1]s(10)", name.key)
		}
		inParens(p, p.typeParameter)
		return types.String
	case "TIME":
		return p.timeType(name)
	case "INTERVAL":
		if !isIntervalUnit(p.peek(0).key) {
			return types.CalendarInterval
		}
		return p.intervalType()
	case "ARRAY", "MAP", "STRUCT":
		return p.nestedType(name)
	}
	t, ok := p.plainType(name.key)
	if !ok {
		p.failAt(name.origin, "UNSUPPORTED_DATATYPE", "there is no type called %s", excerpt(name.key))
	}
	p.refuseAny("COLLATE")
	return t
}

func (p *parser) typeParameter() int {
	n, err := strconv.Atoi(p.textOf(p.peek(0)))
	if err != nil {
		p.unexpected("a whole number")
	}
	p.take()
	return n
}

func (p *parser) timeType(name token) types.Type {
	t := plainTypes[name.key]
	if p.at("(") {
		t.Precision = inParens(p, p.typeParameter)
	}
	if t.Precision > types.MaxTimePrecision {
		p.failAt(name.origin, "UNSUPPORTED_TIME_PRECISION", "a time has at most %d digits after the second",
			types.MaxTimePrecision)
	}
	p.accept("WITHOUT", "TIME", "ZONE")
	return t
}

func (p *parser) decimalType(name token) types.Type {
	t := types.Decimal(10, 0)
	if p.accept("(") {
		t.Precision = p.typeParameter()
		if p.accept(",") {
			t.Scale = p.typeParameter()
		}
		p.expect(")")
	}
	switch {
	case t.Precision > types.MaxPrecision:
		p.failAt(name.origin, "DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION", "%s has more than %d digits", t, types.MaxPrecision)
	case t.Precision == 0 || t.Scale > t.Precision:
		p.failAt(name.origin, "UNSUPPORTED_DATATYPE", "%s needs a precision above 0 and no less than its scale", t)
	}
	return t
}

func (p *parser) nestedType(name token) (t types.Type) {
	if name.is("STRUCT") && (p.accept("<>") || p.accept("<", ">")) {
		return types.Struct()
	}
	if !p.accept("<") {
		p.failAt(name.origin, "INCOMPLETE_TYPE_DEFINITION."+name.key, "%s needs its contents, as in %[1]s<…>", name.key)
		return t
	}
	switch name.key {
	case "ARRAY":
		t = types.Array(p.dataType())
	case "MAP":
		key := p.dataType()
		p.expect(",")
		t = types.Map(key, p.dataType())
	default:
		t = types.Struct(commaList(p, p.field)...)
	}
	p.expect(">")
	return t
}

// field reads a field of a struct or a schema. Types hold neither comments nor nullability.
func (p *parser) field() types.Field {
	name := p.identifier()
	p.accept(":")
	field := types.Field{Name: name, Type: p.dataType()}
	p.accept("NOT", "NULL")
	if p.accept("COMMENT") {
		p.stringLiteral()
	}
	return field
}
