package analyzer

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// Moment computes the moment that a clause outside any query gives, as that of RESTORE.
func Moment(job *exec.Job, catalog logical.Catalog, asOf logical.AsOf) (logical.Moment, error) {
	a := newAnalyzer(job, catalog)
	moment := a.asOf(asOf)
	return moment, a.err
}

const classBadMoment = "INVALID_TIME_TRAVEL_SPEC"

func (a *analyzer) asOf(asOf logical.AsOf) logical.Moment {
	defer a.leave(a.at(asOf.Value.Origin))
	value := a.constant(asOf.Value, classBadMoment, "the value after "+asOf.Clause())
	if asOf.ByTime {
		return a.timeMoment(value)
	}
	return a.versionMoment(value)
}

func (a *analyzer) versionMoment(value expr.Expr) logical.Moment {
	if value.Type.IsIntegral() && value.Value.Valid {
		return logical.Moment{Version: value.Value.Low}
	}
	number, err := strconv.ParseInt(value.Value.Text, 10, 64)
	if value.Type.Kind != types.KindString || value.Value.Text == "" {
		a.fail(classBadMoment, "a version is a whole number, and %s is not", value)
	} else if err != nil {
		return logical.Moment{Name: value.Value.Text}
	}
	return logical.Moment{Version: number}
}

func (a *analyzer) timeMoment(value expr.Expr) logical.Moment {
	instant, ok := int64(0), false
	switch {
	case !value.Value.Valid:
	case value.Type.Kind == types.KindString:
		instant, ok = calendar.ParseTimestamp(value.Value.Text, a.env.Zone)
	case value.Type.IsDatetime():
		instant, ok = a.evaluate(a.cast(value, types.Timestamp), classBadMoment, "a time").Value.Low, true
	}
	if !ok {
		a.fail("INVALID_TIME_TRAVEL_TIMESTAMP_EXPR.INPUT", "%s is not a date or a time", value)
	}
	return logical.MomentAt(time.UnixMicro(instant))
}

func (a *analyzer) timeTravel(n logical.TimeTravel) relation {
	defer a.leave(a.at(n.Origin))
	moment := a.asOf(n.AsOf)
	r := a.fromHistory(logical.TableName{Name: n.Name}, n.AsOf.Clause(), moment,
		func(history logical.History) (plan.Node, error) {
			numbered, err := logical.Numbered(history, moment)
			if err != nil {
				return nil, err
			}
			return history.RowsAt(numbered)
		})
	return a.applyRelationHints(qualify(r, a.fullName(n.Name)), n.Name)
}

func (a *analyzer) tableVersions(n logical.TableVersions) relation {
	return a.fromHistory(n.Table, "DESCRIBE HISTORY", n.Limit,
		func(history logical.History) (plan.Node, error) { return history.Versions(n.Limit) })
}

// tableChanges analyzes a call of table_changes, or of table_changes_by_path.
func (a *analyzer) tableChanges(call expr.Expr) relation {
	isNamed := func(arg expr.Expr) bool { return algebra.IsCall(arg, "=>") }
	if len(call.Args) < 2 || len(call.Args) > 3 || slices.ContainsFunc(call.Args, isNamed) {
		a.fail("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "%s takes a table, a start and perhaps an end, by position", call.Name)
		return relation{}
	}
	table, start := a.changedTable(call), a.endOfChanges(call, 1)
	var end *logical.Moment
	if len(call.Args) == 3 {
		end = new(a.endOfChanges(call, 2))
	}
	return a.fromHistory(table, call.Name, fmt.Sprint(start, " to ", end),
		func(history logical.History) (plan.Node, error) { return history.Changes(start, end) })
}

func (a *analyzer) changedTable(call expr.Expr) logical.TableName {
	text := a.constant(call.Args[0], "NON_FOLDABLE_ARGUMENT", "the table of "+call.Name)
	if text.Type.Kind != types.KindString || !text.Value.Valid {
		a.fail("UNEXPECTED_INPUT_TYPE", "%s takes its table as a string, and %s is not one", call.Name, text)
	}
	catalog, ok := a.catalog.(logical.HistoryCatalog)
	if !ok || call.Name == "table_changes_by_path" {
		return logical.TableName{Path: text.Value.Text}
	}
	table, err := catalog.ParseTableName(text.Value.Text)
	a.report(err)
	return table
}

// endOfChanges takes a number for a version, and anything else for a time.
func (a *analyzer) endOfChanges(call expr.Expr, argument int) logical.Moment {
	value := a.constant(call.Args[argument], "NON_FOLDABLE_ARGUMENT", "an argument of "+call.Name)
	if value.Type.IsNumeric() {
		return a.versionMoment(value)
	}
	if _, err := strconv.Atoi(strings.TrimSpace(value.Value.Text)); err == nil {
		a.fail(classBadMoment, "the text %s could be a version or a year: cast it to bigint or to timestamp", value)
	}
	return a.timeMoment(value)
}

// fromHistory analyzes a plan that a table's history gives. All uses with one feature and argument share the plan,
// so that a commit between two of them changes nothing.
func (a *analyzer) fromHistory(
	table logical.TableName, feature string, argument any, build func(logical.History) (plan.Node, error),
) relation {
	catalog, ok := a.catalog.(logical.HistoryCatalog)
	if !ok {
		a.report(fault.Unsupported("%s here", feature))
	}
	if len(table.Name) == 1 && a.findCommonTable(table.Name[0]) != nil {
		a.fail("UNSUPPORTED_FEATURE.TIME_TRAVEL", "%s needs a table that has versions, and %s is a query of WITH",
			feature, quote(table.Name...))
	}
	if a.err != nil {
		return relation{}
	}
	history, err := catalog.History(a.job, table, feature)
	if err != nil {
		a.report(err)
		return relation{}
	}
	key := tableKey{name: fmt.Sprintf("%q %s %v", history.Location(), feature, argument)}
	if a.tablePlans[key] == nil {
		node, err := build(history)
		if err != nil {
			a.report(err)
			return relation{}
		}
		a.tablePlans[key] = node
	}
	return a.scoped(logical.Scoped{Input: a.tablePlans[key], Catalog: a.catalog})
}
