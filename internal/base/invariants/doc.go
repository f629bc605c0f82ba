// Package invariants switches on checks that are too slow for users: go test -tags invariants ./...
//
// With them, each step of a plan is checked against the order and distribution that the planner claims for it, and each
// borrowed batch is overwritten when its consumer returns.
package invariants
