// Package frame runs queries over Parquet files and Go data, with Spark's semantics, on all cores of one machine.
//
// An [Engine] holds the cores, the memory budget and the settings. It makes a [DataFrame] from files, from Go values
// or from SQL. A frame's verbs, such as Filter and Join, return other frames and compute nothing. Its actions, such
// as Show, Write and [Collect], take a context and run the query.
//
// A verb never returns an error. The first mistake in a chain is reported by the action, with the step that made it.
// Mistakes in a query or its data are of type [*Error].
package frame
