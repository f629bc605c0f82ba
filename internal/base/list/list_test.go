package list_test

import (
	"errors"
	"slices"
	"strconv"
	"testing"

	"github.com/keel/keel/internal/base/list"
)

func TestResultsDoNotShareTheInput(t *testing.T) {
	items := []int{1, 2, 3, 4}
	even := list.Filter(items, func(n int) bool { return n%2 == 0 })
	picked := list.Pick(items, []int{3, 0, 3})
	if !slices.Equal(even, []int{2, 4}) || !slices.Equal(picked, []int{4, 1, 4}) ||
		!slices.Equal(items, []int{1, 2, 3, 4}) {
		t.Errorf("filtered %v and picked %v from %v", even, picked, items)
	}
}

func TestTryMapStopsAtTheFirstError(t *testing.T) {
	var seen []string
	_, err := list.TryMap([]string{"1", "x", "3"}, func(s string) (int, error) {
		seen = append(seen, s)
		return strconv.Atoi(s)
	})
	if !errors.Is(err, strconv.ErrSyntax) || len(seen) != 2 {
		t.Errorf("got %v after %v", err, seen)
	}
}

func TestSpellings(t *testing.T) {
	for want, got := range map[string]string{
		"1, 2":          list.Join([]int{1, 2}),
		", keys [a, b]": list.Labelled("keys", []string{"a", "b"}),
		"":              list.Labelled("keys", []string{}),
		"0 files":       list.Count(0, "file"),
		"1 file":        list.Count(int64(1), "file"),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
