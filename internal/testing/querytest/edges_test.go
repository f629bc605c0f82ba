package querytest

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/keel/keel/frame"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/function"
	"github.com/keel/keel/internal/testing/testkit"
	"github.com/keel/keel/types"
)

var (
	edgeSeed  = flag.Uint64("edges.seed", 1, "the seed of the calls with awkward arguments")
	edgeCalls = flag.Int("edges.calls", 25, "how many of them to run for each function")
)

// edges has awkward values of each type. Integers and strings come first, and collections from firstCollection on.
var edges = [][]string{
	{"1", "0", "-1", "2", "3", "37", "64", "-40", "400", "2147483647", "-2147483648", "int(NULL)"},
	{
		"'a'", "''", "' '", "'日本é'", "'1'", "'-1e400'", "'%'", `'\\'`, "'('", "'(a)|(b)'", "'$9'", "'%1$s %2$d %.99f'",
		"string(x'ff00c3')", "string(NULL)",
		"'2024-02-29 23:59:59'", "'yyyy-MM-dd z'", "'[['", "'UTC'", "'SECOND'", "'year'", "'utf-16'", "'hex'",
		"'S9,9.9'", "'#,#.#'", "'GCM'", "'0123456789abcdef'",
		`'{"a":[1,{"b":null}]}'`, "'$.a[*].b'", "'$['", "'a int, b array<date>'", "'http://u@h:1/p?q=%zz#f'", "'QUERY'",
	},
	{"1L", "0L", "-1L", "9223372036854775807L", "-9223372036854775808L", "bigint(NULL)"},
	{"1Y", "-128Y", "127Y"},
	{"TIME'00:00'", "TIME'23:59:59.999999'", "time(NULL)"},
	{`parse_json('{"a":[1.5,null]}')`, "parse_json('null')", "parse_json(NULL)"},
	{"make_interval(0, 1, 0, -1, 1)", "make_interval(0, -2147483648, 0, 2147483647)", "make_interval(NULL)"},
	{"0.5D", "0D", "-0D", "1D", "-1.5D", "1e308", "4.9e-324",
		"double('NaN')", "double('inf')", "double('-inf')", "double(NULL)"},
	{"1F", "float('NaN')", "-3.4e38F"},
	{"0.5", "0.0", "-9.9", strings.Repeat("9", 38), "-0." + strings.Repeat("9", 38), "decimal(NULL)"},
	{"true", "false", "boolean(NULL)"},
	{"NULL"},
	{"x'00'", "x''", "x'ffc328'", "binary('0123456789abcdef')"},
	{"DATE'2024-02-29'", "DATE'0001-01-01'",
		"date_from_unix_date(2147483647)", "date_from_unix_date(-2147483648)", "date(NULL)"},
	{"TIMESTAMP'2024-03-10 02:30:00'",
		"timestamp_micros(9223372036854775807L)", "timestamp_micros(-9223372036854775808L)",
		"TIMESTAMP_NTZ'1969-12-31 23:59:59.9'"},
	{"INTERVAL '1' DAY", "INTERVAL '0' SECOND", "INTERVAL '-0.000001' SECOND",
		"INTERVAL '-106751991 04:00:54.775808' DAY TO SECOND"},
	{"INTERVAL '1' YEAR", "INTERVAL '0' MONTH", "INTERVAL '-2147483648' MONTH"},
	{"array(1, NULL, 1)", "array()", "array(NULL)", "cast(NULL AS array<int>)",
		"array(0.5D, double('NaN'))", "array('a', '', NULL)"},
	{"array(array(1), NULL, array())", "array(map(1, 2))"},
	{"array(struct(1, 'a'), NULL)", "array(struct(NULL, NULL))"},
	{"map('a', 1, 'b', NULL)", "map()", "cast(NULL AS map<string, int>)",
		"map(array(1), map(1, NULL))", "map('mode', 'FAILFAST')"},
	{"named_struct('a', 1, 'b', NULL)", "struct()", "cast(NULL AS struct<a: int>)", "struct(array(struct(1)))"},
}

const firstCollection = 14

var lambdas = []string{
	"x -> x", "x -> NULL", "x -> x IS NULL",
	"(x, y) -> y", "(x, y) -> x", "(x, y) -> x < y", "(x, y) -> -1", "(x, y, z) -> z",
}

var castTargets = []string{
	"boolean", "tinyint", "bigint", "float", "decimal(38, 38)", "decimal(5, 0)", "string", "binary",
	"date", "timestamp", "timestamp_ntz",
	"interval day", "interval second", "interval year",
	"array<string>", "map<int, date>", "struct<a: string, b: int>", "void",
}

// edgeCaller makes calls of one function.
type edgeCaller struct {
	*testkit.Random
	registry *function.Registry
	name     string
	// samples describes the first value of each of edges.
	samples []function.Arg
}

// takes reports whether the function has no objection to the number and the types of the arguments.
func (c edgeCaller) takes(kinds []int) bool {
	call := function.Call{
		Name: c.name, Args: list.Pick(c.samples, kinds), Semantics: &settings.Semantics{Zone: time.UTC},
	}
	var err error
	if aggregate, ok := c.registry.Aggregate(strings.TrimSuffix(c.name, withinGroup)); ok {
		_, err = aggregate.Bind(call)
	} else if scalar, _ := c.registry.Scalar(c.name); scalar.Parameters == nil {
		_, err = scalar.Bind(call)
	} else {
		return len(kinds) > 0 && len(kinds) <= 2 && kinds[0] >= firstCollection
	}
	text := fmt.Sprint(err)
	return !strings.Contains(text, "WRONG_NUM_ARGS") &&
		(!strings.Contains(text, "DATATYPE_MISMATCH") || strings.Contains(text, "NON_FOLDABLE"))
}

// anyTypes gives positions in edges. Mostly they are of types that the function takes.
func (c edgeCaller) anyTypes() (kinds []int) {
	for range testkit.OneOf(c.Random, 1, 1000, 1000, 1000, 1000) {
		kinds = make([]int, testkit.OneOf(c.Random, 0, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 4, 5, 6, 7))
		for i := range kinds {
			kinds[i] = testkit.OneOf(c.Random, 0, 1, c.IntN(len(edges)), c.IntN(len(edges)))
		}
		if c.takes(kinds) {
			break
		}
	}
	return kinds
}

const withinGroup = " within group"

// query gives some arguments as constants, and the others as columns that may have a null among their rows.
func (c edgeCaller) query(kinds []int) string {
	columns := []string{"id"}
	args := list.Map(kinds, func(kind int) string {
		value := testkit.OneOf(c.Random, edges[kind]...)
		if c.IntN(2) == 0 {
			return value
		}
		columns = append(columns, fmt.Sprintf("if(id = %d, NULL, %s) c%d", c.IntN(4), value, len(columns)))
		return fmt.Sprint("c", len(columns)-1)
	})
	rows := testkit.OneOf(c.Random, 0, 3, 3, 3, 3, 3)
	return fmt.Sprintf("SELECT %s FROM (SELECT %s FROM range(%d))", c.call(args), strings.Join(columns, ", "), rows)
}

func (c edgeCaller) call(args []string) string {
	const over = " OVER (ORDER BY id)"
	scalar, isScalar := c.registry.Scalar(c.name)
	name, isOrdered := strings.CutSuffix(c.name, withinGroup)
	var distinct, clauses string
	switch last := len(args) - 1; {
	case strings.HasSuffix(name, "cast") && last >= 0:
		return fmt.Sprintf("%s(%s AS %s)", name, args[0], testkit.OneOf(c.Random, castTargets...))
	case isOrdered && last >= 0:
		args, clauses = args[:last], " WITHIN GROUP (ORDER BY "+args[last]+" DESC)"
	case scalar.Parameters != nil:
		args = append(args, testkit.OneOf(c.Random, lambdas...))
	case slices.Contains([]string{"lag", "lead", "nth_value", "ntile", "rank", "cume_dist"}, name):
		clauses = over
	}
	if !isScalar {
		distinct = testkit.OneOf(c.Random, "", "", "", "DISTINCT ")
		clauses += testkit.OneOf(c.Random, "", "", over, " FILTER (WHERE id > 1)")
	}
	return fmt.Sprintf("`%s`(%s%s)%s", name, distinct, strings.Join(args, ", "), clauses)
}

func TestNoArgumentCrashesAFunction(t *testing.T) {
	if testing.Short() {
		t.Skip("the calls take seconds")
	}
	engine := newEngine(t, frame.WithThreads(1), frame.WithSetting("spark.sql.session.timeZone", "America/Los_Angeles"))
	c := edgeCaller{registry: function.NewRegistry()}
	for _, values := range edges {
		schema, err := engine.SQL("SELECT " + strings.Join(values, ", ")).Schema(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		notConstant := func() (types.Value, bool) { return types.Value{}, false }
		c.samples = append(c.samples, function.Arg{Type: schema[0].Type, Constant: notConstant})
	}
	for i, name := range c.registry.Names() {
		if strings.Contains(strings.TrimSuffix(name, withinGroup), " ") {
			continue // only Keel's own expansions call it
		}
		c.name, c.Random = name, &testkit.Random{Rand: rand.New(rand.NewPCG(*edgeSeed, uint64(i)))}
		var accepted [][]int
		for range *edgeCalls {
			var kinds []int
			if len(accepted) > 0 && c.IntN(2) == 0 {
				kinds = testkit.OneOf(c.Random, accepted...)
			} else {
				kinds = c.anyTypes()
			}
			query := c.query(kinds)
			if name == "sequence" && strings.Contains(query, "timestamp_micros") {
				continue // the days between the ends of time take gigabytes
			}
			_, _, err := spell(t.Context(), engine.SQL(query))
			if err == nil {
				accepted = append(accepted, kinds)
			}
			if known, ok := errors.AsType[*frame.Error](err); err != nil && (!ok || known.Class == "INTERNAL_ERROR") {
				t.Errorf("%s\n%.1500v", query, err)
				break
			}
		}
	}
}
