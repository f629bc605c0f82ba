// Package table describes organized tables: plain Parquet in Hive folders, laid out so that a change's file is known
// without reading.
//
// Programs reach tables through package frame, and use this one for layouts, feeds, clauses and results.
// docs/tables.md describes the verbs.
package table

import (
	"regexp"
	"strings"
)

// Layout says which file holds a row, and where in it. Its names are those of columns that are not nested.
type Layout struct {
	// Key tells rows apart. It is never null, and never repeats in the table.
	Key []string `json:"key"`
	// OrderBy is the column whose ranges cut each partition into files. It defaults to the first of Key that is not a
	// partition column.
	OrderBy string `json:"order_by"`
	// PartitionBy columns name Hive folders, and come last in the table.
	PartitionBy []string `json:"partition_by,omitempty"`
	// HiddenPartitionBy columns have one value in each file, and no folder.
	HiddenPartitionBy []string `json:"hidden_partition_by,omitempty"`
	// SortBy orders the rows within a file, ahead of OrderBy.
	SortBy []SortColumn `json:"sort_by,omitempty"`
	// NotNull columns take no null from any change.
	NotNull []string `json:"not_null,omitempty"`
	// RowsPerFile defaults to a million. Changes keep files between half and one and a half times that, where they can.
	RowsPerFile int64 `json:"rows_per_file"`
	// Compression is "snappy", "zstd", "gzip" or "none". It defaults to the engine's setting.
	Compression string `json:"compression"`
	// BoundsOf is the path of another table, at whose bounds the files are cut too, so that the two join with no shuffle.
	BoundsOf string `json:"-"`
}

// SortColumn is a column and a direction. Nulls count as least.
type SortColumn struct {
	Name       string `json:"name"`
	Descending bool   `json:"descending,omitempty"`
}

var direction = regexp.MustCompile(`(?i)\s+(asc|desc)$`)

// ParseSortColumn reads a column's name, which "asc" or "desc" may follow.
func ParseSortColumn(text string) SortColumn {
	text = strings.TrimSpace(text)
	descending := strings.EqualFold(strings.TrimSpace(direction.FindString(text)), "desc")
	return SortColumn{direction.ReplaceAllString(text, ""), descending}
}
