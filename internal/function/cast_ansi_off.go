package function

import (
	"slices"
	"strings"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/function/coerce"
	"github.com/keel/keel/types"
)

// onlyWithANSIOff returns the casts that ANSI mode does not have.
func onlyWithANSIOff(from, to types.Type) (_ Bound, ok bool) {
	switch {
	case from.Kind == types.KindDate && (to.IsNumeric() || to.Kind == types.KindBoolean):
		return orNull.bound(func(out vec, args []vec) error {
			return orNull.eachRow(out, args, func(int) error { return errNull })
		}), true
	case from.Kind == types.KindBoolean && to.Kind == types.KindTimestamp:
		return pure1(func(b bool) int64 { return int64(vector.Bit(b)) }), true
	case from.IsIntegral() && to.Kind == types.KindBinary:
		return Bound{Kernel: integerBytes}, true
	}
	return Bound{}, false
}

// integerBytes gives the most significant byte first.
func integerBytes(out vec, args []vec) error {
	width := args[0].Layout().Width()
	return orFail.eachText(out, args, func(bytes []byte, row int) ([]byte, error) {
		n := digitsAt(args[0], row).Low
		for i := width - 1; i >= 0; i-- {
			bytes = append(bytes, byte(n>>(8*i)))
		}
		return bytes, nil
	})
}

// withoutFraction cuts "12.9" to "12", and "-.5" to "0". Any other text stays.
func withoutFraction(text string) string {
	whole, fraction, found := strings.Cut(text, ".")
	if !found || strings.Trim(fraction, "0123456789") != "" {
		return text
	}
	if whole == "" || whole == "+" || whole == "-" {
		return "0"
	}
	return whole
}

// mayLoseKeys reports whether a cast could make the key of some map null.
func mayLoseKeys(from, to types.Type) bool {
	if !from.IsNested() || from.Kind != to.Kind {
		return false
	}
	if from.Kind == types.KindMap && mayGiveNull(from.Fields[0].Type, to.Fields[0].Type) {
		return true
	}
	return !slices.EqualFunc(from.Fields, to.Fields, func(a, b types.Field) bool { return !mayLoseKeys(a.Type, b.Type) })
}

func mayGiveNull(from, to types.Type) bool {
	switch {
	case from.Equal(to) || from.IsNested() || from.Kind == types.KindVoid || to.Kind == types.KindString:
		return false
	case from.Kind == types.KindString:
		return to.Kind != types.KindBinary
	case to.Kind == types.KindDecimal:
		return !from.IsNumeric() || from.IsFloating() || !holdsAll(to, coerce.AsDecimal(from))
	case from.IsDatetime():
		return !to.IsDatetime() && (from.Kind == types.KindDate || to.IsIntegral() && to.Kind != types.KindLong)
	}
	return from.IsFloating() && to.Kind == types.KindTimestamp
}
