// Package list holds the slice helpers that the standard library lacks.
package list

import (
	"fmt"
	"strings"
)

// Map returns what f makes of each item.
func Map[From, To any](items []From, f func(From) To) []To {
	mapped := make([]To, len(items))
	for i, item := range items {
		mapped[i] = f(item)
	}
	return mapped
}

// TryMap is Map for a function that can fail. It stops at the first error.
func TryMap[From, To any](items []From, f func(From) (To, error)) (mapped []To, err error) {
	mapped = make([]To, len(items))
	for i, item := range items {
		if mapped[i], err = f(item); err != nil {
			return nil, err
		}
	}
	return mapped, nil
}

// Filter returns the items that keep accepts, in a new slice.
func Filter[T any](items []T, keep func(T) bool) (kept []T) {
	for i, item := range items {
		if !keep(item) {
			continue
		}
		if kept == nil {
			kept = make([]T, 0, min(len(items)-i, 1<<10))
		}
		kept = append(kept, item)
	}
	return kept
}

// Pick returns the items at the positions.
func Pick[T any](items []T, positions []int) []T {
	return Map(positions, func(position int) T { return items[position] })
}

// Join spells the items with commas between them.
func Join[T any](items []T) string {
	return strings.Join(Map(items, func(item T) string { return fmt.Sprint(item) }), ", ")
}

// Labelled spells the items as a further part of a description, or as nothing if there are none.
func Labelled[T any](label string, items []T) string {
	if len(items) == 0 {
		return ""
	}
	return ", " + label + " [" + Join(items) + "]"
}

// Count spells a number of things, such as "1 file" or "2 files".
func Count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Spread picks up to n items at even steps. The first and the last are among them, since what is sorted has its
// extremes there.
func Spread[T any](items []T, n int) (picked []T) {
	if len(items) <= n {
		return items
	}
	for i := range n {
		picked = append(picked, items[i*(len(items)-1)/(n-1)])
	}
	return picked
}
