package function

import (
	"github.com/keel/keel/internal/fault"
	"github.com/keel/keel/internal/list"
	"github.com/keel/keel/types"
)

func aggregateArity(call Call, least, most int) error {
	if n := len(call.Args); n < least || n > most {
		return fault.New("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "%s does not take %s", call.Name, list.Count(n, "argument"))
	}
	return nil
}

func aggregateMismatch(call Call, i int, wanted string) error {
	return fault.New("DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", "argument %d of %s must be %s, and is %s",
		i+1, call.Name, wanted, call.Args[i].Type)
}

// requireOrder refuses an argument whose values cannot be compared.
func requireOrder(call Call, t types.Type) error {
	if t.Contains(types.KindMap) {
		return fault.New("DATATYPE_MISMATCH.INVALID_ORDERING_TYPE", "%s cannot order values of type %s", call.Name, t)
	}
	return nil
}

// summand returns the number or interval type as which argument i is added up.
func summand(call Call, i int) (types.Type, error) {
	switch t := call.Args[i].Type; {
	case t.Kind == types.KindString || t.Kind == types.KindVoid:
		return types.Double, nil
	case t.IsNumeric() || t.Kind == types.KindYearMonthInterval || t.Kind == types.KindDayTimeInterval:
		return t, nil
	}
	return types.Void, aggregateMismatch(call, i, "a number or an interval")
}

func (c Call) argumentTypes() []types.Type {
	return list.Map(c.Args, func(arg Arg) types.Type { return arg.Type })
}
