package physical

import (
	"fmt"
	"slices"

	"github.com/keel/keel/exec/operator"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
)

// Each window sorts its rows with all their columns, so n windows in a row move n² values for each row. A long run of
// windows and projections is therefore rearranged into levels, whose windows read only what lower levels give. Within a
// level, windows with the same partitions and order become one. If many are left, the rows are numbered and held. Each
// half of the windows then works on a copy of only the columns that it reads, halved again while they are many, and the
// results are joined by the rows' numbers. A value then moves about log n times.

const (
	// A run of up to fewWindows is planned as it stands.
	fewWindows = 16
	// branchWindows follow each other on one copy of the rows.
	branchWindows = 6
)

// windowLevel is windows that read none of each other, and then aliases, each of which may read those before it.
type windowLevel struct {
	windows []plan.Window
	aliases []expr.Expr
}

// planWindowRun is plan for the input of a window.
func (p *planner) planWindowRun(top plan.Node) (stream, error) {
	if p.exact {
		return p.plan(top)
	}
	run, base, windows := windowRun(top)
	if windows <= fewWindows {
		return p.plan(top)
	}
	output := top.Output()
	levels, lastUse := windowLevels(run, output)
	s, err := p.plan(base)
	for depth, level := range slices.Backward(levels) {
		if err == nil && len(level.windows) > 0 {
			s, err = p.windowsOver(s, level.windows, func(c expr.Column) bool {
				last, isUsed := lastUse[c.ID]
				return isUsed && last <= depth
			})
		}
		if err != nil {
			return s, err
		}
		if len(level.aliases) > 0 {
			exprs := slices.Concat(algebra.Refs(s.columns), level.aliases)
			project := &operator.Project{Input: s.columns, Exprs: exprs, Chained: true}
			s = s.thenInPlace(plan.Compute{Exprs: level.aliases}.String(), project).giving(list.Map(exprs, expr.Expr.Column))
		}
	}
	return s.keeping(output), nil
}

// windowRun returns the windows and projections at the top of a plan, from the top down, and what lies beneath them.
func windowRun(node plan.Node) (run []plan.Node, base plan.Node, windows int) {
	for ; ; node = node.Inputs()[0] {
		switch node.(type) {
		case plan.Window:
			windows++
		case plan.Project, plan.Compute:
			if anyHas(definitionsOf(node), expr.Positional) {
				return run, node, windows
			}
		default:
			return run, node, windows
		}
		run = append(run, node)
	}
}

func definitionsOf(node plan.Node) []expr.Expr {
	switch n := node.(type) {
	case plan.Project:
		return n.Exprs
	case plan.Compute:
		return n.Exprs
	}
	return nil
}

// windowLevels puts each alias and window of a run as near the top as its readers allow, so that no column is carried
// before it must be. The levels count from the top. LastUse has the highest of them at whose end a column is read.
func windowLevels(run []plan.Node, output []expr.Column) (levels []windowLevel, lastUse map[expr.ID]int) {
	firstUse, lastUse := map[expr.ID]int{}, map[expr.ID]int{}
	use := func(depth int, exprs ...expr.Expr) {
		for id := range algebra.Reads(exprs...) {
			if last, ok := lastUse[id]; !ok || depth < last {
				lastUse[id] = depth
			}
			firstUse[id] = max(firstUse[id], depth)
		}
		if depth == len(levels) {
			levels = append(levels, windowLevel{})
		}
	}
	use(0, algebra.Refs(output)...)
	bySpec := map[string]int{}
	for _, node := range run {
		for _, e := range slices.Backward(definitionsOf(node)) {
			if e.Kind == expr.KindAlias && !e.Unaliased().SameAs(e.Column().Ref()) {
				depth := firstUse[e.ID]
				use(depth, e.Unaliased())
				levels[depth].aliases = append(levels[depth].aliases, e)
			}
		}
		n, ok := node.(plan.Window)
		if !ok {
			continue
		}
		depth := slices.Max(list.Map(n.Calls, func(c plan.WindowCall) int { return firstUse[c.Column.ID] }))
		use(depth+1, algebra.Exprs(n)...)
		// The keys are plain columns, which are spelled with their IDs.
		spec, level := fmt.Sprint(depth, n.PartitionBy, n.OrderBy), &levels[depth]
		if same, ok := bySpec[spec]; ok {
			level.windows[same].Calls = append(level.windows[same].Calls, n.Calls...)
		} else {
			n.Calls = slices.Clone(n.Calls)
			bySpec[spec], level.windows = len(level.windows), append(level.windows, n)
		}
	}
	for _, level := range levels {
		slices.Reverse(level.windows)
		slices.Reverse(level.aliases)
	}
	return levels, lastUse
}

// windowsOver adds the results of windows that read none of each other. Of the stream's columns, the kept ones remain.
func (p *planner) windowsOver(s stream, windows []plan.Window, isKept func(expr.Column) bool) (_ stream, err error) {
	narrowed := func(windows []plan.Window) stream {
		reads := readByWindows(windows)
		return s.keeping(list.Filter(s.columns, func(c expr.Column) bool { return isKept(c) || reads.Has(c) }))
	}
	if len(windows) <= fewWindows {
		for i := 0; err == nil && i < len(windows); i++ {
			s, err = p.windowOver(narrowed(windows[i:]), windows[i], nil)
		}
		return s, err
	}
	counter, err := p.job.Env().Resolve(expr.Call("monotonically_increasing_id"))
	if err == nil {
		s, _, err = p.extend(narrowed(windows), []expr.Expr{counter})
	}
	if err != nil {
		return s, err
	}
	const label = "Rows numbered for many windows"
	rows, err := p.fill("hold rows", s, exchangeSink{Partitions: max(s.partitions, 1), Purpose: forSort})
	if err != nil {
		return s, err
	}
	held, number := heldRows{label, rows, s.columns, s}, s.columns[len(s.columns)-1]
	// Only its first reader shows the steps that made the rows.
	results, err := p.windowResults(held.as(held.columns), number, windows)
	if err != nil {
		return s, err
	}
	kept := algebra.Only(held, append([]expr.Column{number}, list.Filter(s.columns, isKept)...))
	return p.plan(joinByNumber(kept, results))
}

func readByWindows(windows []plan.Window) algebra.Set {
	var exprs []expr.Expr
	for _, n := range windows {
		exprs = append(exprs, algebra.Exprs(n)...)
	}
	return algebra.Reads(exprs...)
}

// windowResults returns a plan for each row's number, under a new column, and then the windows' results.
func (p *planner) windowResults(rows heldRows, number expr.Column, windows []plan.Window) (plan.Node, error) {
	node := algebra.Only(rows, append(list.Filter(rows.columns, readByWindows(windows).Has), number))
	if len(windows) <= branchWindows {
		results := []expr.Expr{p.newColumn(number.Name, number.Type).Define(number.Ref())}
		for _, n := range windows {
			node = n.WithInputs(node)
			results = append(results, list.Map(n.Calls, func(c plan.WindowCall) expr.Expr { return c.Column.Ref() })...)
		}
		return plan.Project{Input: node, Exprs: results}, nil
	}
	var err error
	if 2*len(node.Output()) < len(rows.columns) {
		if rows, err = p.holding(node, rows.label); err != nil {
			return nil, err
		}
	}
	left, err := p.windowResults(rows, number, windows[:len(windows)/2])
	if err != nil {
		return nil, err
	}
	right, err := p.windowResults(rows.as(rows.columns), number, windows[len(windows)/2:])
	if err != nil {
		return nil, err
	}
	return joinByNumber(left, right), nil
}

// joinByNumber pairs the rows of two plans whose first columns number them, and keeps the left one's.
func joinByNumber(left, right plan.Node) plan.Node {
	lefts, rights := left.Output(), right.Output()
	join := plan.Join{Left: left, Right: right, Type: plan.InnerJoin,
		Keys: []plan.JoinKey{{Left: lefts[0].Ref(), Right: rights[0].Ref()}}}
	return algebra.Only(join, slices.Concat(lefts, rights[1:]))
}
