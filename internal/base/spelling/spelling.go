// Package spelling matches names that differ in case, and finds those that a mistyped one may have meant.
package spelling

import (
	"cmp"
	"slices"
	"strings"
)

// Nearest returns up to n distinct candidates, the closest to name first. Case is ignored.
func Nearest(name string, candidates []string, n int) []string {
	typed := []rune(strings.ToLower(name))
	distances := make(map[string]int, len(candidates))
	var distinct []string
	for _, candidate := range candidates {
		if _, seen := distances[candidate]; !seen {
			distances[candidate] = editDistance(typed, []rune(strings.ToLower(candidate)))
			distinct = append(distinct, candidate)
		}
	}
	slices.SortStableFunc(distinct, func(a, b string) int { return cmp.Compare(distances[a], distances[b]) })
	return distinct[:min(n, len(distinct))]
}

// comparedRunes keeps the quadratic comparison quick for absurdly long names.
const comparedRunes = 128

// IsSlip reports whether two names differ, case aside, by no more than a slip of the hand.
func IsSlip(a, b string) bool {
	return editDistance([]rune(strings.ToLower(a)), []rune(strings.ToLower(b))) <= 2
}

func editDistance(a, b []rune) int {
	a, b = a[:min(len(a), comparedRunes)], b[:min(len(b), comparedRunes)]
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		diagonal := row[0]
		row[0] = i + 1
		for j := range b {
			replace := diagonal
			if a[i] != b[j] {
				replace++
			}
			diagonal = row[j+1]
			row[j+1] = min(replace, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
