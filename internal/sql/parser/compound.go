package parser

import (
	"errors"
	"slices"
	"strings"

	"github.com/keel/keel/expr"
)

// Compound is BEGIN … END. Its plain statements and its expressions stay text, which [ParseStep] and [ParseValue] read
// each time that they run, since IDENTIFIER may depend on a variable. Their syntax has been checked.
type Compound struct {
	// Label is in lower case, as all labels are, and may be empty.
	Label    string
	Handlers []Handler
	// Variables are DECLARE statements, which run before the steps.
	Variables []Source
	Steps     []Step
}

// Step is a [Source], a [Compound], a [Branch], a [Loop], a [For] or a [Jump].
type Step interface{ step() }

// Branch is IF or CASE. It runs the first arm whose condition is true, or equals the Subject if there is one.
type Branch struct {
	Subject *Source
	Arms    []Arm
	Else    []Step
}

// Arm is a way through a [Branch].
type Arm struct {
	Condition Source
	Steps     []Step
}

// Loop is WHILE, REPEAT or, with neither condition, LOOP.
type Loop struct {
	Label        string
	While, Until *Source
	Steps        []Step
}

// For runs its steps for each row of a query. The columns are variables, which Row may qualify.
type For struct {
	Label, Row string
	Query      Source
	Steps      []Step
}

// Jump is LEAVE or, with Again, ITERATE.
type Jump struct {
	Label string
	Again bool
}

func (Compound) statement() {}
func (Source) step()        {}
func (Compound) step()      {}
func (Branch) step()        {}
func (Loop) step()          {}
func (For) step()           {}
func (Jump) step()          {}

// ParseStep reads a plain statement of a [Compound], where SET is of variables.
func ParseStep(source Source, env Env) (Statement, error) {
	return parseAll(source, env, (*parser).plainStep)
}

// ParseValue reads an expression of a [Compound].
func ParseValue(source Source, env Env) (expr.Expr, error) {
	return parseAll(source, env, (*parser).expr)
}

func (p *parser) plainStep() Statement {
	switch {
	case p.accept("SET"):
		return p.setVariables()
	case p.at("DROP") && p.peek(1).is("TEMPORARY", "TEMP") && p.peek(2).is("VARIABLE", "VAR"):
		p.failAt(p.origin(), "UNSUPPORTED_FEATURE.SQL_SCRIPTING_DROP_TEMPORARY_VARIABLE",
			"a variable cannot be dropped within BEGIN … END")
	}
	return p.statement()
}

// surroundings is what the statements around a step have named.
type surroundings struct {
	// blocks and loops are labels, and rows are the variables of FOR.
	blocks, loops, rows []string
	conditions          []string
}

func plus(names []string, name string) []string { return append(slices.Clip(names), name) }

func (p *parser) atCompound() bool {
	return p.at("BEGIN") && p.peek(1).kind != tokenEnd && !p.peek(1).is("TRANSACTION", "WORK", ";")
}

func (p *parser) compound(label string, around surroundings) Compound {
	p.expect("BEGIN")
	p.accept("NOT", "ATOMIC")
	around.blocks = plus(around.blocks, label)
	block := Compound{Label: label}
	var conditions []string
	for p.at("DECLARE") {
		switch {
		case p.atHandler():
			block.Handlers = append(block.Handlers, p.handler(block.Handlers, around))
		case block.Handlers != nil:
			p.misplacedDeclaration(true)
		case p.atCondition():
			conditions = append(conditions, p.condition(conditions))
			around.conditions = plus(around.conditions, conditions[len(conditions)-1])
		default:
			block.Variables = append(block.Variables, p.localDeclaration())
		}
		p.expect(";")
	}
	for !p.atEnd() && !p.at("END") {
		if p.at("DECLARE") {
			p.misplacedDeclaration(true)
		}
		block.Steps = append(block.Steps, p.step(around))
		p.expect(";")
	}
	p.expect("END")
	return block
}

func (p *parser) localDeclaration() Source {
	if p.at("DECLARE", "OR", "REPLACE") {
		p.failAt(p.origin(), "INVALID_VARIABLE_DECLARATION.REPLACE_LOCAL_VARIABLE",
			"a variable of BEGIN … END cannot be replaced: SET it")
	}
	return p.deferred(func(own *parser) {
		declare, _ := own.declare().(Declare)
		if slices.ContainsFunc(declare.Names, func(name []string) bool { return len(name) > 1 }) {
			own.failAt(own.tokens[0].origin, "INVALID_VARIABLE_DECLARATION.QUALIFIED_LOCAL_VARIABLE",
				"a variable of BEGIN … END has a name of one part")
		}
	})
}

func (p *parser) misplacedDeclaration(inBlock bool) {
	class := "INVALID_VARIABLE_DECLARATION.NOT_ALLOWED_IN_SCOPE"
	switch {
	case p.atHandler():
		class = "INVALID_HANDLER_DECLARATION.WRONG_PLACE_OF_DECLARATION"
	case p.atCondition():
		class = "INVALID_ERROR_CONDITION_DECLARATION.NOT_AT_START_OF_COMPOUND_STATEMENT"
	case inBlock:
		class = "INVALID_VARIABLE_DECLARATION.ONLY_AT_BEGINNING"
	}
	p.failAt(p.origin(), class, "DECLARE comes straight after BEGIN: first variables and conditions, then handlers")
}

// steps reads one or more, up to any of some keywords.
func (p *parser) steps(around surroundings, ends ...string) (steps []Step) {
	for more := true; more; more = !p.atEnd() && !p.atAny(ends...) {
		steps = append(steps, p.step(around))
		p.expect(";")
	}
	return steps
}

func (p *parser) atLabel() bool {
	return p.peek(0).isName() && p.peek(1).is(":") && p.peek(2).is(labelledWords...)
}

var labelledWords = []string{"BEGIN", "WHILE", "REPEAT", "LOOP", "FOR"}

func (p *parser) step(around surroundings) Step {
	defer p.restoreDepth(p.depth)
	p.deepen()
	switch {
	case p.atLabel():
		label := p.newLabel(around)
		p.expect(":")
		return p.labelled(label, around)
	case p.atAny(labelledWords...):
		return p.labelled("", around)
	case p.at("IF"):
		return p.branch(nil, "IF", "ELSEIF", around)
	case p.accept("CASE"):
		var subject *Source
		if !p.at("WHEN") {
			subject = new(p.deferredValue("WHEN"))
		}
		return p.branch(subject, "CASE", "WHEN", around)
	case p.atAny("LEAVE", "ITERATE"):
		return p.jump(around)
	case p.at("DECLARE"):
		p.misplacedDeclaration(false)
	}
	p.refuseAny("SIGNAL", "RESIGNAL", "GET DIAGNOSTICS", "OPEN", "FETCH", "CLOSE")
	return p.deferred(func(own *parser) { own.plainStep() })
}

func (p *parser) newLabel(around surroundings) string {
	origin, label := p.origin(), strings.ToLower(p.identifier())
	switch {
	case label == "session" || label == "builtin" || strings.HasPrefix(label, "sys"):
		p.failAt(origin, "LABEL_OR_FOR_VARIABLE_NAME_FORBIDDEN", "%s is kept for the names of the system", QuoteName(label))
	case slices.Contains(slices.Concat(around.blocks, around.loops, around.rows), label):
		p.failAt(origin, "LABEL_OR_FOR_VARIABLE_ALREADY_EXISTS", "a statement around this one is called %s too",
			QuoteName(label))
	}
	return label
}

// labelled reads a block or a loop, and the label that may be repeated after it.
func (p *parser) labelled(label string, around surroundings) (step Step) {
	if p.at("BEGIN") {
		step = p.compound(label, around)
	} else {
		around.loops = plus(around.loops, label)
		step = p.loop(label, around)
	}
	if !p.peek(0).isName() {
		return step
	}
	switch origin, end := p.origin(), strings.ToLower(p.identifier()); {
	case label == "":
		p.failAt(origin, "END_LABEL_WITHOUT_BEGIN_LABEL", "END is followed by %s, but what it ends has no label",
			QuoteName(end))
	case end != label:
		p.failAt(origin, "LABELS_MISMATCH", "this is the end of %s, not of %s", QuoteName(label), QuoteName(end))
	}
	return step
}

func (p *parser) loop(label string, around surroundings) Step {
	word := p.take().key
	defer p.expect("END", word)
	loop := Loop{Label: label}
	switch word {
	case "FOR":
		return p.forLoop(label, around)
	case "WHILE":
		loop.While = new(p.deferredValue("DO"))
		p.expect("DO")
	}
	loop.Steps = p.steps(around, "END", "UNTIL")
	if word == "REPEAT" {
		p.expect("UNTIL")
		loop.Until = new(p.deferredValue("END", "REPEAT"))
	}
	return loop
}

func (p *parser) forLoop(label string, around surroundings) For {
	loop := For{Label: label}
	if p.peek(1).is("AS") {
		loop.Row = p.newLabel(around)
		around.rows = plus(around.rows, loop.Row)
		p.take()
	}
	loop.Query = p.deferred(func(own *parser) { own.query() }, "DO")
	p.expect("DO")
	loop.Steps = p.steps(around, "END")
	return loop
}

// branch reads the arms of IF or CASE, where next is the word that starts a further one.
func (p *parser) branch(subject *Source, word, next string, around surroundings) Branch {
	branch := Branch{Subject: subject}
	p.expectAny(word, next)
	for more := true; more; more = p.accept(next) {
		condition := p.deferredValue("THEN")
		p.expect("THEN")
		branch.Arms = append(branch.Arms, Arm{condition, p.steps(around, next, "ELSE", "END")})
	}
	if p.accept("ELSE") {
		branch.Else = p.steps(around, "END")
	}
	p.expect("END", word)
	return branch
}

func (p *parser) jump(around surroundings) Jump {
	origin := p.origin()
	jump := Jump{Again: p.take().is("ITERATE"), Label: strings.ToLower(p.identifier())}
	switch isBlock := slices.Contains(around.blocks, jump.Label); {
	case jump.Label == "" || !isBlock && !slices.Contains(around.loops, jump.Label):
		p.failAt(origin, "INVALID_LABEL_USAGE.DOES_NOT_EXIST", "no statement around this one is called %s",
			QuoteName(jump.Label))
	case isBlock && jump.Again:
		p.failAt(origin, "INVALID_LABEL_USAGE.ITERATE_IN_COMPOUND", "%s is no loop, so it can only be left",
			QuoteName(jump.Label))
	}
	return jump
}

// skipTo moves to the next semicolon, or to some keywords if those come sooner, outside parentheses and CASE … END.
func (p *parser) skipTo(keywords ...string) {
	for cases := 0; !p.atEnd() && !p.at(";"); p.take() {
		switch isField := p.next > 0 && p.tokens[p.next-1].is("."); {
		case isField:
		case cases == 0 && len(keywords) > 0 && p.at(keywords...):
			return
		case p.at("CASE"):
			cases++
		case p.at("END"):
			cases = max(cases-1, 0)
		default:
			p.next = max(p.next, int(p.peek(0).partner))
		}
	}
}

func (p *parser) deferredValue(ends ...string) Source {
	return p.deferred(func(own *parser) { own.expr() }, ends...)
}

var errNotYet = errors.New("the value is known only when the statement runs")

// deferred returns the text up to where [parser.skipTo] stops, which a rule checks as far as it needs no values.
func (p *parser) deferred(rule func(*parser), ends ...string) Source {
	first, origin := p.next, p.origin()
	p.skipTo(ends...)
	if p.next == first {
		p.unexpected("a statement or an expression")
	}
	source, env := Source{Text: p.textSince(first), Start: origin}, p.env
	env.Constant = func(expr.Expr) (expr.Expr, error) { return expr.Expr{}, errNotYet }
	_, err := parseAll(source, env, func(own *parser) bool {
		if slices.ContainsFunc(own.tokens, func(t token) bool { return t.is("?") }) {
			own.failAt(origin, "UNSUPPORTED_FEATURE.SQL_SCRIPTING_WITH_POSITIONAL_PARAMETERS",
				"BEGIN … END takes its parameters by name, as :name")
		}
		rule(own)
		return true
	})
	if err != nil && !errors.Is(err, errNotYet) {
		p.stop(err)
	}
	return source
}

// opensBlocks returns how many blocks the text between two semicolons begins, less how many it ends. It passes over the
// heads of the statements that hold others, since anywhere else BEGIN and END may be names.
func (p *parser) opensBlocks() (opened int) {
	for {
		switch {
		case p.atLabel():
			p.next += 2
		case p.accept("BEGIN"):
			p.accept("NOT", "ATOMIC")
			opened++
		case p.acceptAny("IF", "ELSEIF", "CASE", "WHEN") != "":
			p.skipTo("THEN")
			p.take()
		case p.acceptAny("WHILE", "FOR") != "":
			p.skipTo("DO")
			p.take()
		case p.acceptAny("ELSE", "LOOP", "REPEAT") != "":
		case p.atHandler():
			p.next += len([]string{"DECLARE", "EXIT", "HANDLER", "FOR"})
			commaList(p, p.trigger)
		case p.at("END") && !p.peek(1).is("IF", "CASE", "WHILE", "REPEAT", "LOOP", "FOR"):
			return opened - 1
		default:
			return opened
		}
	}
}
