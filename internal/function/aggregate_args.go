package function

import (
	"slices"
	"strconv"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function/coerce"
	"github.com/keel/keel/internal/kernel/sortkey"
	"github.com/keel/keel/types"
)

type aggregateBinder = func(Call) (BoundAggregate, error)

// defineAggregate makes the entry of the aggregate with whose name the doc begins, for least to most arguments.
func defineAggregate(doc string, least, most int, bind aggregateBinder, synonyms ...string) Aggregate {
	name, _, _ := strings.Cut(doc, "(")
	return Aggregate{Names: append([]string{name}, synonyms...), Doc: doc, Bind: func(c Call) (BoundAggregate, error) {
		if err := c.checkCount(least, most); err != nil {
			return BoundAggregate{}, err
		}
		return bind(c)
	}}
}

// withinGroup ends the name under which an aggregate takes a WITHIN GROUP clause. The clause's keys follow the
// arguments, and last comes a literal with a letter for each key: a or d for its direction, in upper case if its
// nulls come last.
const withinGroup = " within group"

// defineOrdered makes the entry of an aggregate's WITHIN GROUP form. Bind sees the keys as the last arguments.
func defineOrdered(doc string, bind func(Call, []sortkey.Order) (BoundAggregate, error), synonyms ...string) Aggregate {
	entry := defineAggregate(doc, 2, unlimited, func(c Call) (BoundAggregate, error) {
		last := len(c.Args) - 1
		letters, ok := c.constant(last, types.String)
		if !ok || letters.Text == "" || len(letters.Text) > last {
			return BoundAggregate{}, c.unexpected(last, "sort directions")
		}
		orders := list.Map([]byte(letters.Text), func(letter byte) sortkey.Order {
			return sortkey.Order{Descending: letter == 'd' || letter == 'D', NullsFirst: letter == 'a' || letter == 'd'}
		})
		c.Name, c.Args = strings.TrimSuffix(c.Name, withinGroup), c.Args[:last]
		for _, key := range c.Args[last-len(orders):] {
			if err := requireOrder(c, key.Type); err != nil {
				return BoundAggregate{}, err
			}
		}
		bound, err := bind(c, orders)
		bound.Args = append(bound.Args, types.String)
		return bound, err
	}, synonyms...)
	entry.Names = list.Map(entry.Names, func(name string) string { return name + withinGroup })
	return entry
}

// soleOrder checks the call of an aggregate that takes the given number of arguments and one key.
func (c Call) soleOrder(orders []sortkey.Order, arguments int) error {
	if len(orders) != 1 {
		return fault.New("INVALID_WITHIN_GROUP_EXPRESSION.WRONG_NUM_ORDERINGS", "%s is ordered by one key, not %d",
			c.Name, len(orders))
	}
	c.Args = c.Args[:len(c.Args)-1]
	return c.checkCount(arguments, arguments)
}

// requireOrder refuses an argument whose values cannot be compared.
func requireOrder(call Call, t types.Type) error {
	if !coerce.Orderable(t) {
		return fault.New("DATATYPE_MISMATCH.INVALID_ORDERING_TYPE", "%s cannot order values of type %s", call.Name, t)
	}
	return nil
}

// summand returns the number or interval type as which argument i is added up.
func summand(call Call, i int) (types.Type, error) {
	switch t := call.Args[i].Type; {
	case t.IsInterval():
		return t, nil
	case t.Kind == types.KindTimestamp && slices.Contains([]string{"sum", "try_sum", "avg", "try_avg", "mean"}, call.Name):
		return types.Double, nil
	}
	return call.number(i)
}

// setting returns the value of an optional constant argument that tunes a function, or the fallback.
// The argument must convert to the type, and has the fallback's value until it has been cast.
func (c Call) setting(index int, t types.Type, fallback types.Value) (types.Value, error) {
	if index >= len(c.Args) {
		return fallback, nil
	}
	if !c.rules().Implicit(c.Args[index].Type, t) {
		return fallback, c.unexpected(index, t.String())
	}
	value, err := c.requireConstant(index)
	switch {
	case err != nil:
		return fallback, err
	case !value.Valid:
		return fallback, fault.New("DATATYPE_MISMATCH.UNEXPECTED_NULL", "argument %d must not be null", index+1)
	case !c.Args[index].Type.Equal(t):
		return fallback, nil
	}
	return value, nil
}

func outOfRange(what, allowed string) error {
	return fault.New("DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE", "%s must be %s", what, allowed)
}

// given returns as many of the parameters as the call has arguments.
func (c Call) given(parameters ...types.Type) []types.Type { return parameters[:len(c.Args)] }

// tupleOf returns a struct of the types, for the state of an aggregate.
func tupleOf(columns ...types.Type) types.Type {
	fields := make([]types.Field, len(columns))
	for i, t := range columns {
		fields[i] = types.Field{Name: "_" + strconv.Itoa(i+1), Type: t}
	}
	return types.Struct(fields...)
}
