package function

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/keel/keel/internal/base/list"
)

// docCall is the call with which a Doc begins, such as "split(s, pattern[, limit])".
type docCall struct {
	parameters []docParameter
	// repeats is set if the last parameter may be given any number of times.
	repeats bool
}

type docParameter struct {
	name     string
	optional bool
	// lambda holds the parameters of one that is a lambda, whose name is that of its result.
	lambda []docParameter
}

// docToken is a lambda, a name with its alternative, or a mark. SQL's keywords are in capitals, and match nothing.
var docToken = regexp.MustCompile(`(\(.*?\)|\w+) -> (\w+)|\b[a-z]\w*( or \w+)?|\.\.\.|[\[\]]`)

func parseDocCall(arguments string) (c docCall) {
	depth := 0
	for _, match := range docToken.FindAllStringSubmatch(arguments, -1) {
		switch token := match[0]; {
		case token == "[":
			depth++
		case token == "]":
			depth--
		case token == "...":
			c.repeats = true
		case match[1] != "":
			c.parameters = append(c.parameters, docParameter{match[2], depth > 0, parseDocCall(match[1]).parameters})
		default:
			first, second, found := strings.Cut(token, " or ")
			if found {
				first += "Or" + strings.ToUpper(second[:1]) + second[1:]
			}
			c.parameters = append(c.parameters, docParameter{name: first, optional: depth > 0})
		}
	}
	return c
}

// chooseParameters gives the parameters of a call with n arguments, and the optional ones that it leaves out.
func chooseParameters(all []docParameter, n int) (taken, omitted []docParameter, err error) {
	required := len(list.Filter(all, func(p docParameter) bool { return !p.optional }))
	if n < required || n > len(all) {
		return nil, nil, fmt.Errorf("%d parameters are given, where the doc has %d to %d", n, required, len(all))
	}
	spare := n - required
	for _, p := range all {
		switch {
		case !p.optional:
			taken = append(taken, p)
		case spare > 0:
			taken = append(taken, p)
			spare--
		default:
			omitted = append(omitted, p)
		}
	}
	return taken, omitted, nil
}

func parameterNames(parameters []docParameter) []string {
	return list.Map(parameters, func(p docParameter) string { return p.name })
}

func TestParametersAreReadFromADoc(t *testing.T) {
	for _, c := range []struct {
		arguments string
		n         int
		want      []string // nil for an error
	}{
		{"s, start[, length]", 1, nil},
		{"s, start[, length]", 2, []string{"s", "start"}},
		{"s, start[, length]", 4, nil},
		{"[base, ]x", 1, []string{"x"}},
		{"[base, ]x", 2, []string{"base", "x"}},
		{"[[BOTH | LEADING | TRAILING] characters FROM] s", 1, []string{"s"}},
		{"array or map", 1, []string{"arrayOrMap"}},
		{"array, (x[, i]) -> y", 2, []string{"array", "y"}},
		{"array, start, (total, x) -> total[, total -> result]", 3, []string{"array", "start", "total"}},
	} {
		taken, _, err := chooseParameters(parseDocCall(c.arguments).parameters, c.n)
		if got := parameterNames(taken); (err != nil) != (c.want == nil) || err == nil && !reflect.DeepEqual(got, c.want) {
			t.Errorf("%d of (%s): got %v, %v; want %v", c.n, c.arguments, got, err, c.want)
		}
	}
}
