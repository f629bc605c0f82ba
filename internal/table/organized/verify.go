package organized

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/table/feed"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/table"
	"github.com/keel/keel/types"
)

// Verify reads the files and checks them against the map. If that holds and there is a source, it compares with that.
// Adopted files that it reads for the first time get their checksums, in a version of its own.
func (t *Table) Verify(check table.Check, source plan.Node) (table.Report, error) {
	v, err := t.versionAt(0)
	if err != nil {
		return table.Report{}, err
	}
	if source, err = t.FeedEngine().ReadLike(plans.UsersRows(t.job, source), feed.Target{Schema: v.schema}); err != nil {
		return table.Report{}, err
	}
	chosen, err := t.choose(v, check)
	if err != nil {
		return table.Report{}, err
	}
	files := entriesOf(chosen.files)
	report := table.Report{Version: v.Number, Files: len(files), Rows: sumOf(files).Rows}
	files = append(files, v.Empty...)
	if v.Placeholder != nil {
		files = append(files, *v.Placeholder)
	}
	var sums map[string]plans.Checksum
	if report.Problems, sums, err = t.inspectFiles(v.shape, files); err != nil {
		return report, err
	}
	if len(sums) > 0 {
		isKnown := func(f numbered) bool { return !f.Unsummed }
		chosen.files = append(list.Filter(chosen.files, isKnown), withSums(chosen.files, sums)...)
		if err := t.keepSums(sums); err != nil { // one who may only read can still verify
			t.job.Warn("the checksums of the adopted files of " + t.dir.Root + " were not stored: " + err.Error())
		}
	}
	if len(report.Problems) == 0 && source != nil {
		if report.Problems, err = t.compare(v, chosen, source, check.Columns); err != nil {
			return report, err
		}
	}
	if chosen.condition == nil {
		strays, err := t.strays(v, files)
		if err != nil {
			return report, err
		}
		forgotten, err := t.inspectLedgers(v.Memories)
		if err != nil {
			return report, err
		}
		report.Problems = slices.Concat(report.Problems, strays, forgotten)
	}
	slices.SortStableFunc(report.Problems, func(a, b table.Problem) int { return strings.Compare(a.Where, b.Where) })
	return report, nil
}

// selection is the part of a table that is checked.
type selection struct {
	files []numbered
	// condition holds for its rows, under the table's own names. It is nil for the whole table.
	condition *expr.Expr
	// groups, unless nil, narrows the condition.
	groups []plans.Tuple
}

func (s selection) has(set plans.ColumnSet, group plans.Tuple) bool {
	_, found := slices.BinarySearchFunc(s.groups, group, set.Compare)
	return found || s.groups == nil
}

func (t *Table) choose(v *version, check table.Check) (s selection, err error) {
	if s.files, err = v.filesOf(v.allShards()); err != nil {
		return s, err
	}
	check.Where = plans.UsersCondition(t.job, check.Where)
	s.condition = check.Where
	if check.Where != nil {
		schema := append(slices.Clip(v.group.Fields), types.Field{Name: plans.FileField, Type: types.Int})
		rows := list.Map(s.files, func(f numbered) plans.Tuple {
			return append(slices.Clip(f.group()), types.IntValue(int64(f.number)))
		})
		passed, err := t.Collect(plans.Select(plans.Where(plans.Constants(schema, rows), *check.Where),
			plans.Named(plans.FileField)))
		if err != nil {
			return s, fmt.Errorf("choosing partitions, whose columns are (%s): %w", v.group.Fields, err)
		}
		numbers := list.Map(passed, func(row plans.Tuple) int { return int(row[0].Low) })
		slices.Sort(numbers)
		s.files = list.Pick(s.files, numbers)
	}
	if check.LastMerge && v.TouchedSome {
		s.groups = append([]plans.Tuple{}, v.Touched...)
		s.files = list.Filter(s.files, func(f numbered) bool { return s.has(v.group, f.group()) })
		// The source can skip by each column's values, where it could not by whole groups.
		condition := *cmp.Or(s.condition, new(expr.Lit(len(s.groups) > 0)))
		for i, field := range v.group.Fields {
			values := list.Map(s.groups, func(group plans.Tuple) any { return plans.Literal(field.Type, group[i]) })
			condition = condition.And(plans.Named(field.Name).In(append(values, plans.Null(field.Type))...).
				Or(plans.Named(field.Name).IsNull()))
		}
		s.condition = &condition
	}
	return s, nil
}

// strays returns the files that outside readers take for data, and that the map does not list.
func (t *Table) strays(v *version, files []dataFile) (problems []table.Problem, _ error) {
	entries, err := t.dataEntries()
	known := map[string]bool{}
	for i := range files {
		known[files[i].Path] = true
	}
	for _, entry := range entries {
		if known[entry.Name] {
			continue
		}
		if match := idInName.FindStringSubmatch(entry.Name); match != nil {
			// A writer may have committed since the check began.
			if number, _ := versionOf(match[1]); number > v.Number {
				if later, _ := t.readCommit(number); later.Writer != "" && strings.HasPrefix(match[1], later.Writer) {
					continue
				}
			}
		}
		const detail = "the map does not list it, and other readers would read it"
		problems = append(problems, table.Problem{Kind: "unknown", Where: entry.Name, Detail: detail})
	}
	return problems, err
}
