package function

import (
	"strconv"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/types"
)

func bindSchemaOfCSV(c Call) (Bound, error) {
	line, err := c.requireConstant(0)
	switch {
	case err != nil:
		return Bound{}, err
	case !line.Valid:
		return Bound{}, fault.New("DATATYPE_MISMATCH.UNEXPECTED_NULL", "the line cannot be null")
	case c.Args[0].Type.Kind != types.KindString:
		return Bound{}, c.unexpected(0, "string")
	}
	form, err := c.csvLine(types.Struct(), false)
	if err != nil {
		return Bound{}, err
	}
	var fields []types.Field
	for rest, more := line.Text, true; more; {
		var cell string
		cell, rest, more = form.cut(rest)
		fields = append(fields, types.Field{Name: "_c" + strconv.Itoa(len(fields)), Type: form.typeOfCell(cell)})
	}
	return expand(expr.Lit(declaration(types.Struct(fields...))))
}

// typeOfCell returns the first type that reads a cell, in the order in which Spark tries them.
func (l csvLine) typeOfCell(cell string) types.Type {
	reads := func(t types.Type) bool {
		_, ok := l.readCell(cell, t)
		return ok
	}
	_, isDate := calendar.ParseDate(cell)
	isDate = isDate && len(cell) == len("2024-02-29") && strings.Count(cell, "-") == 2
	whole, err := decimal.ParseExact(cell)
	switch {
	case cell == "" || cell == l.null:
		return types.String
	case reads(types.Int):
		return types.Int
	case reads(types.Long):
		return types.Long
	case err == nil && !strings.ContainsAny(cell, ".eE"):
		return types.Decimal(whole.Precision(), 0)
	case reads(types.Double):
		return types.Double
	case reads(types.Date) && (isDate || l.patterns[types.KindDate] != nil):
		return types.Date
	case reads(types.Timestamp):
		return types.Timestamp
	case reads(types.Boolean):
		return types.Boolean
	}
	return types.String
}
