package spelling

import (
	"slices"
	"strings"

	"github.com/keel/keel/types"
)

// MatchFields returns the position of each wanted field among the held ones, or -1. A name in the same case is
// preferred, and no field is matched twice.
func MatchFields(wanted, held []types.Field) []int {
	positions, taken := slices.Repeat([]int{-1}, len(wanted)), make([]bool, len(held))
	for _, spell := range []func(string) string{strings.Clone, strings.ToLower} {
		free := map[string][]int{}
		for i, field := range held {
			if !taken[i] {
				name := spell(field.Name)
				free[name] = append(free[name], i)
			}
		}
		for i, field := range wanted {
			if name := spell(field.Name); positions[i] < 0 && len(free[name]) > 0 {
				positions[i], free[name] = free[name][0], free[name][1:]
				taken[positions[i]] = true
			}
		}
		if !slices.Contains(positions, -1) {
			break
		}
	}
	return positions
}
