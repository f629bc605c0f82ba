package spelling

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestNearest(t *testing.T) {
	candidates := []string{"region", "Amount", "account", "Amount", "сумма"}
	for _, c := range []struct {
		name string
		n    int
		want []string
	}{
		{"AMONT", 2, []string{"Amount", "account"}},
		{"СУМА", 1, []string{"сумма"}},
		{"", 9, []string{"сумма", "region", "Amount", "account"}},
		{strings.Repeat("region", 100_000), 1, []string{"region"}},
	} {
		if got := Nearest(c.name, candidates, c.n); !slices.Equal(got, c.want) {
			t.Errorf("%.20q: got %v, want %v", c.name, got, c.want)
		}
	}
}

func TestEditDistanceFollowsItsDefinition(t *testing.T) {
	var reference func(a, b []rune) int
	reference = func(a, b []rune) int {
		switch {
		case len(a) == 0 || len(b) == 0:
			return len(a) + len(b)
		case a[0] == b[0]:
			return reference(a[1:], b[1:])
		}
		return 1 + min(reference(a[1:], b), reference(a, b[1:]), reference(a[1:], b[1:]))
	}
	r := rand.New(rand.NewPCG(1, 0))
	word := func() (letters []rune) {
		for range r.IntN(7) {
			letters = append(letters, 'a'+r.Int32N(3))
		}
		return letters
	}
	for range 500 {
		if a, b := word(), word(); editDistance(a, b) != reference(a, b) {
			t.Fatalf("%q to %q: got %d, want %d", string(a), string(b), editDistance(a, b), reference(a, b))
		}
	}
}
