package expr

import "github.com/keel/keel/internal/base/list"

// This file has the builders that are written by hand. Those in functions_*.go are made from the registry of
// internal/function, and all other functions are reached with [Call].

func callOnColumns(function string, columns ...any) Expr {
	return Expr{Kind: KindCall, Name: function, Args: list.Map(columns, columnOf)}
}

// Like matches all of e against a pattern in which % is any text, _ is any character, and \ escapes them.
func (e Expr) Like(pattern any) Expr { return call("like", e, pattern) }

// ILike is Like, ignoring case.
func (e Expr) ILike(pattern any) Expr { return call("ilike", e, pattern) }

// RLike tests whether a regular expression, in Java's syntax, matches anywhere in e.
func (e Expr) RLike(pattern any) Expr { return call("rlike", e, pattern) }

// Contains tests whether the text occurs in e.
func (e Expr) Contains(text any) Expr { return call("contains", e, text) }

// StartsWith tests whether e begins with the text.
func (e Expr) StartsWith(text any) Expr { return call("startswith", e, text) }

// EndsWith tests whether e ends with the text.
func (e Expr) EndsWith(text any) Expr { return call("endswith", e, text) }

// Substr gives length characters of e from start, which counts from 1, or back from the end if it is negative.
func (e Expr) Substr(start, length any) Expr { return call("substr", e, start, length) }

// IsNaN tests for NaN. It is false for null.
func (e Expr) IsNaN() Expr { return call("isnan", e) }

// GetField reads a field of a struct, or of each struct in an array.
func (e Expr) GetField(name string) Expr { return call("getfield", e, name) }

// GetItem reads an array's element, counting from 0, or a map's value for a key.
func (e Expr) GetItem(key any) Expr { return call("getitem", e, key) }

// Struct makes a struct of the columns, with their names.
func Struct(columns ...any) Expr { return callOnColumns("struct", columns...) }

// Array makes an array of the columns.
func Array(columns ...any) Expr { return callOnColumns("array", columns...) }

// Explode makes a row of each element of an array, or of each key and value of a map. Use it in a Select or a
// WithColumn. A row whose collection is null or empty is dropped.
func Explode(column any) Expr { return callOnColumns("explode", column) }

// ExplodeOuter is Explode, and keeps a row whose collection is null or empty, with a null.
func ExplodeOuter(column any) Expr { return callOnColumns("explode_outer", column) }

// Distinct makes an aggregate see each value once, as in Distinct(Sum("amount")).
func Distinct(aggregate Expr) Expr {
	if aggregate.Kind != KindCall {
		return invalid("Distinct takes a call of an aggregate, not %s", aggregate)
	}
	aggregate.Distinct = true
	return aggregate
}

// First is the column's value in the first row of a group or a window, even if that is null. See [Expr.IgnoreNulls].
func First(column any) Expr { return callOnColumns("first", column) }

// Last is the counterpart of First.
func Last(column any) Expr { return callOnColumns("last", column) }

// CollectList makes an array of the column's values, other than null.
func CollectList(column any) Expr { return callOnColumns("collect_list", column) }

// CollectSet is CollectList, with each value once.
func CollectSet(column any) Expr { return callOnColumns("collect_set", column) }

// Stddev is the standard deviation of the column, taken as a sample.
func Stddev(column any) Expr { return callOnColumns("stddev", column) }

// Grouping is 1 in the rows of a rollup, a cube or grouping sets that are not grouped by the key, and otherwise 0.
func Grouping(key any) Expr { return callOnColumns("grouping", key) }

// RowNumber counts the rows of a window from 1. Like the functions below, it needs [Expr.Over].
func RowNumber() Expr { return call("row_number") }

// Rank is the row number of the first row that ties with this one.
func Rank() Expr { return call("rank") }

// DenseRank is Rank, with no gaps after ties.
func DenseRank() Expr { return call("dense_rank") }

// Lag is the column's value so many rows earlier in the window, or null if there is no such row.
func Lag(column any, rows int) Expr { return call("lag", columnOf(column), rows) }

// Lead is the counterpart of Lag.
func Lead(column any, rows int) Expr { return call("lead", columnOf(column), rows) }
