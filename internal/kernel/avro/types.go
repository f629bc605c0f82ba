package avro

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/types"
)

// sparkTypeProperty names the type that an int or a long stands for.
const sparkTypeProperty = "spark.sql.catalyst.type"

// Options say how a schema and its values are read.
type Options struct {
	// NamesMembers names the fields of a union by MemberPrefix and their types, and not by their positions.
	NamesMembers bool
	MemberPrefix string
	// Recursion is how often a record may occur on one path, or 0 to refuse one that holds itself.
	Recursion int
	// Fallback reads a decimal of too many digits as its bytes.
	Fallback bool

	// Julian says that old dates and timestamps are in Java's old calendar, the latter in Zone.
	Julian bool
	Zone   *time.Location
	// DateDoubt and TimeDoubt, if set, are the errors for a value that would be rebased.
	DateDoubt, TimeDoubt error
}

// OptionNames are those that [ReadOptions] asks for.
var OptionNames = []string{
	"datetimeRebaseMode", "enableStableIdentifiersForUnionType", "recursiveFieldMaxDepth",
	"stableIdentifierPrefixForUnionType",
}

// ReadOptions takes Spark's options from a function that gives each by its name, or else a default.
func ReadOptions(text func(name, otherwise string) string) (o Options, err error) {
	refuse := func(name, wanted string) (Options, error) {
		return o, fault.New("INVALID_OPTIONS", "the option %s is %s, and not %q", name, wanted, text(name, ""))
	}
	const mostRecursion = 15
	o.MemberPrefix, o.Zone = text("stableIdentifierPrefixForUnionType", "member_"), time.Local
	if o.NamesMembers, err = strconv.ParseBool(text("enableStableIdentifiersForUnionType", "false")); err != nil {
		return refuse("enableStableIdentifiersForUnionType", "true or false")
	}
	if o.Recursion, err = strconv.Atoi(text("recursiveFieldMaxDepth", "0")); err != nil || o.Recursion > mostRecursion {
		return refuse("recursiveFieldMaxDepth", "a whole number up to 15")
	}
	switch strings.ToUpper(text("datetimeRebaseMode", "CORRECTED")) {
	case "CORRECTED":
	case "LEGACY":
		o.Julian = true
	case "EXCEPTION":
		doubt := fault.New("INCONSISTENT_BEHAVIOR_CROSS_VERSION.READ_ANCIENT_DATETIME",
			"it has a date before 1582-10-15 or a timestamp before 1900, and does not say in which calendar. "+
				"Set the option datetimeRebaseMode to LEGACY or CORRECTED")
		o.Julian, o.DateDoubt, o.TimeDoubt = true, doubt, doubt
	default:
		return refuse("datetimeRebaseMode", "CORRECTED, LEGACY or EXCEPTION")
	}
	return o, nil
}

// Type returns the type that Spark gives the schema.
func (s *Schema) Type(o Options) (types.Type, error) {
	c, err := newColumn(s, o)
	if err != nil {
		return types.Void, err
	}
	return c.dataType(), nil
}

func (s *Schema) isDecimal() bool {
	return (s.kind == kindBytes || s.kind == kindFixed) && s.node.LogicalType == "decimal" && s.node.Precision > 0
}

// unit returns the microseconds that a timestamp counts in, and 0 for any other type.
func (s *Schema) unit() int64 {
	switch unit := strings.TrimPrefix(s.node.LogicalType, "local-"); {
	case s.kind == kindLong && unit == "timestamp-millis":
		return calendar.Millisecond
	case s.kind == kindLong && unit == "timestamp-micros":
		return 1
	}
	return 0
}

var plainTypes = [...]types.Type{
	kindNull: types.Void, kindBoolean: types.Boolean, kindInt: types.Int, kindLong: types.Long, kindFloat: types.Float,
	kindDouble: types.Double, kindBytes: types.Binary, kindString: types.String, kindFixed: types.Binary,
	kindEnum: types.String,
}

// scalarType is the type of a schema that has no parts.
func (s *Schema) scalarType() types.Type {
	name, _ := s.node.Props[sparkTypeProperty].(string)
	switch {
	case s.isDecimal() && s.node.Precision <= types.MaxPrecision:
		return types.Decimal(s.node.Precision, s.node.Scale)
	case s.kind == kindInt && s.node.LogicalType == "date":
		return types.Date
	case s.unit() != 0 && strings.HasPrefix(s.node.LogicalType, "local-"), s.kind == kindLong && name == "timestamp_ntz":
		return types.TimestampNTZ
	case s.unit() != 0:
		return types.Timestamp
	case name != "":
		t, _ := calendar.IntervalNamed(name)
		if s.kind == kindInt && t.Kind == types.KindYearMonthInterval ||
			s.kind == kindLong && t.Kind == types.KindDayTimeInterval {
			return t
		}
	}
	return plainTypes[s.kind]
}

// numberType returns the one type of a union of int and long, or of float and double.
func numberType(members []*Schema) (_ types.Type, ok bool) {
	if len(members) == 2 {
		switch [2]kind{min(members[0].kind, members[1].kind), max(members[0].kind, members[1].kind)} {
		case [2]kind{kindInt, kindLong}:
			return types.Long, true
		case [2]kind{kindFloat, kindDouble}:
			return types.Double, true
		}
	}
	return types.Void, false
}

// A schema that uses a name many times stands for far more types than it spells.
const mostTypes, mostDepth = 1 << 17, 100

var errTooLarge = fault.Unsupported("an Avro schema of over %d types or %d levels", mostTypes, mostDepth)

// expander makes the columns of a schema.
type expander struct {
	Options
	// open counts the records on the path to the type at hand.
	open  map[*Schema]int
	types int
}

func newColumn(s *Schema, o Options) (*column, error) {
	return (&expander{Options: o, open: map[*Schema]int{}}).expand(s, 0)
}

// expand returns nil for a type that lies beyond the depth of recursion.
func (e *expander) expand(s *Schema, depth int) (*column, error) {
	e.types++
	if e.types > mostTypes || depth > mostDepth {
		return nil, errTooLarge
	}
	switch s.kind {
	case kindRecord:
		return e.record(s, depth)
	case kindUnion:
		return e.union(s, depth)
	case kindArray, kindMap:
		item, err := e.expand(s.parts[0], depth+1)
		switch {
		case item == nil:
			return nil, err
		case s.kind == kindArray:
			return &column{t: types.Array(types.Void), children: []*column{item}}, nil
		}
		return &column{t: types.Map(types.Void, types.Void), children: []*column{{t: types.String}, item}}, nil
	}
	return &column{t: s.scalarType()}, nil
}

func (e *expander) record(s *Schema, depth int) (*column, error) {
	switch open := e.open[s]; {
	case open > 0 && e.Recursion <= 0:
		return nil, fault.New("INCOMPATIBLE_AVRO_SCHEMA",
			"the Avro record %s holds itself. Say how deep to read it with the option recursiveFieldMaxDepth", s.name())
	case open > 0 && open >= e.Recursion:
		return nil, nil
	}
	e.open[s]++
	defer func() { e.open[s]-- }()
	return e.structOf(s.parts, depth, func(i int) string { return s.node.Fields[i].Name })
}

func (e *expander) union(s *Schema, depth int) (*column, error) {
	members := s.members()
	switch t, isNumber := numberType(members); {
	case len(members) == 0 || isNumber:
		return &column{t: t}, nil
	case len(members) == 1:
		return e.expand(members[0], depth)
	case !e.NamesMembers:
		return e.structOf(members, depth, func(i int) string { return fmt.Sprint("member", i) })
	}
	for i, member := range members {
		if slices.ContainsFunc(members[:i], func(m *Schema) bool { return strings.EqualFold(m.name(), member.name()) }) {
			return nil, fault.New("INCOMPATIBLE_AVRO_SCHEMA", "two members of an Avro union are named %s", member.name())
		}
	}
	return e.structOf(members, depth, func(i int) string { return e.MemberPrefix + members[i].name() })
}

func (e *expander) structOf(parts []*Schema, depth int, name func(i int) string) (*column, error) {
	c := &column{t: types.Struct()}
	for i, part := range parts {
		child, err := e.expand(part, depth+1)
		if err != nil {
			return nil, err
		}
		c.children = append(c.children, child)
		c.t.Fields = append(c.t.Fields, types.Field{Name: name(i)})
	}
	return c, nil
}
