// Package querytest has only tests. They run the cases in testdata/queries, whose answers come from Spark, under
// several configurations of the engine.
package querytest
