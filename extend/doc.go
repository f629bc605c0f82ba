// Package extend adds your own code to Keel: functions, operators, sources, sinks and optimizer rules.
//
// It is the easy way: your code gets Go values or Arrow records, which stay valid as long as you hold them, and the
// optimizer moves nothing across it unless it opts in. Package custom, on which it is built, lends the engine's own
// batches instead.
//
// Functions and rules are an [Extension], which frame.WithExtensions gives to an engine. An [Operator], a [Source] or a
// [Sink] goes straight to a frame's Pipe, FromSource or WriteTo. All are called from many goroutines at once. An error
// or a panic fails the query with the extension's name, and harms no other. Your code holds one of the engine's
// threads, so an action that it runs on the same engine is refused. docs/custom-operators.md is the guide.
package extend

import (
	"github.com/keel/keel/internal/physical/usercode"
	"github.com/keel/keel/plan"
)

// Extension is a function or a rule for an engine.
type Extension = usercode.Extension

// Rule rewrites single steps of each analyzed plan, inputs first, before the built-in rules run. It returns the step
// as it is, or one with the same columns, such as [Replace] makes.
func Rule(name string, rewrite func(step plan.Node) (plan.Node, error)) Extension {
	return usercode.Rule(name, rewrite)
}

// Portable lets operators, sources, sinks and partitioners run on a cluster. A value is a top-level function, or stands
// for all values of its type, whose fields must be exported.
func Portable(values ...any) Extension { return usercode.Portable(values) }
