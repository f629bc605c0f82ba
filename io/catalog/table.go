package catalog

import "time"

// OverwriteMode is the option of a table that overrides the setting spark.sql.sources.partitionOverwriteMode. A Hive
// table with partitions has it as "dynamic".
const OverwriteMode = "partitionoverwritemode"

// Table is a table or, if it has a View, a view.
type Table struct {
	Name Name `json:"-"`
	// ID tells the table from an earlier or a later one of its name.
	ID string `json:"id"`
	// Columns end with those of the partitions.
	Columns          []Column          `json:"columns"`
	PartitionColumns int               `json:"partition_columns,omitempty"`
	Comment          string            `json:"comment,omitempty"`
	Properties       map[string]string `json:"properties,omitempty"`
	View             *View             `json:"view,omitempty"`

	Format  string            `json:"format,omitempty"`
	Options map[string]string `json:"options,omitempty"`
	// MayBeHive marks a table from version 1, which did not record whether it was made with USING or with STORED AS.
	MayBeHive bool `json:"may_be_hive,omitempty"`
	// Location is an absolute path, a URL, or a path within the warehouse, which can therefore be moved.
	Location string `json:"location,omitempty"`
	// External data is never deleted by a DROP.
	External   bool        `json:"external,omitempty"`
	Buckets    *Buckets    `json:"buckets,omitempty"`
	Statistics *Statistics `json:"statistics,omitempty"`

	// WriteOptions are for writes alone, and yield to Options.
	WriteOptions map[string]string `json:"-"`
	// IsHive says that the format was given in Hive's words, STORED AS or ROW FORMAT.
	IsHive bool `json:"-"`
	// Refusal, if set, says what the table is that Keel can describe, but neither read nor change.
	Refusal string `json:"-"`
}

// Column is a column of a table or a view.
type Column struct {
	Name string `json:"name"`
	// Type and Default are SQL.
	Type    string `json:"type"`
	Default string `json:"default,omitempty"`
	Comment string `json:"comment,omitempty"`
	NotNull bool   `json:"not_null,omitempty"`
	// FillsOldRows says that the files which lack the column stand for a default that it once had, and not for null.
	FillsOldRows bool `json:"-"`
}

// View is a stored query.
type View struct {
	Text string `json:"text"`
	// Database and Zone were the session's when the view was made.
	Database string `json:"database"`
	Zone     string `json:"zone"`
	// Results are the names that the query gave to the view's columns. Without them, columns go by position.
	Results []string `json:"results"`
	// Settings has the others that the view was made under, where they differ from the defaults of Spark 4.
	Settings map[string]string `json:"settings,omitempty"`
	// SchemaMode says what the view does when the columns of its query change. Empty is [SchemaCompensation].
	SchemaMode string `json:"schema_mode,omitempty"`
}

// The modes of a [View], as SQL spells them.
const (
	// SchemaCompensation casts each column back to its type, and SchemaBinding does so only where that loses nothing.
	SchemaCompensation = "COMPENSATION"
	SchemaBinding      = "BINDING"
	// SchemaTypeEvolution takes the new types, and SchemaEvolution also the new names and number of the columns.
	SchemaTypeEvolution = "TYPE EVOLUTION"
	SchemaEvolution     = "EVOLUTION"
)

// Buckets says how the rows of a table are clustered in its files.
type Buckets struct {
	Count  int      `json:"count"`
	By     []string `json:"by"`
	SortBy []string `json:"sort_by,omitempty"`
	// ByHive says that the hash is Hive's, which Keel does not have, and not Spark's.
	ByHive bool `json:"-"`
}

// Statistics is what ANALYZE TABLE measured.
type Statistics struct {
	Measured time.Time `json:"measured"`
	// Fingerprint digests the names, sizes and times of the files. Once it differs, the statistics are stale.
	// Without one they hold while the files have Bytes in all.
	Fingerprint string `json:"fingerprint"`
	Bytes       int64  `json:"bytes"`
	// Rows is nil if the files were not read.
	Rows    *int64                      `json:"rows,omitempty"`
	Columns map[string]ColumnStatistics `json:"columns,omitempty"`
}

// ColumnStatistics describes one column. Values are spelled as a cast to string spells them.
type ColumnStatistics struct {
	Min           *string `json:"min,omitempty"`
	Max           *string `json:"max,omitempty"`
	Nulls         int64   `json:"nulls"`
	Distinct      int64   `json:"distinct"`
	AverageLength int64   `json:"average_length"`
	MaxLength     int64   `json:"max_length"`
	// Heavy are the values that hold a large share of the rows, the commonest first.
	Heavy []HeavyKey `json:"heavy,omitempty"`
}

// HeavyKey is a value, and the rows that have it.
type HeavyKey struct {
	Value string `json:"value"`
	Rows  int64  `json:"rows"`
}
