package frame_test

import (
	"github.com/keel/keel/expr"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/plan"
)

// Users read these fields of internal types, which the API's baselines do not cover.
var (
	_       = frame.Error{Class: "", Message: ""}
	_ error = &frame.Error{}
	_       = func(scan plan.Scan) ([]expr.Column, []expr.Expr) { return scan.Columns, scan.Filters }
)
