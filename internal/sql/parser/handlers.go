package parser

import (
	"slices"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/lazy"
)

// Handler runs its step in place of the rest of a [Compound] that meets certain errors.
type Handler struct {
	Triggers []Trigger
	Step     Step
}

// Trigger is the errors of a class, of an SQLSTATE, or of a Kind, which is "SQLEXCEPTION" or "NOT FOUND".
type Trigger struct{ Class, State, Kind string }

func (t Trigger) String() string { return t.Class + t.State + t.Kind }

func (p *parser) atHandler() bool {
	return p.at("DECLARE") && p.peek(1).is("EXIT", "CONTINUE") && p.peek(2).is("HANDLER") && p.peek(3).is("FOR")
}

func (p *parser) atCondition() bool { return p.at("DECLARE") && p.peek(2).is("CONDITION") }

// condition reads DECLARE … CONDITION, and returns the name. As in Spark, no statement raises such a condition, and a
// handler of it does not take other errors of its SQLSTATE.
func (p *parser) condition(earlier []string) string {
	origin := p.take().origin
	name := strings.ToUpper(p.identifier())
	p.expect("CONDITION")
	if p.accept("FOR", "SQLSTATE") {
		p.sqlState()
	}
	if slices.Contains(earlier, name) {
		p.failAt(origin, "DUPLICATE_CONDITION_IN_SCOPE", "the condition %s is declared twice", name)
	}
	return name
}

var sqlStateForm = lazy.Regexp(`^[0-9A-Z]{5}$`)

func (p *parser) sqlState() string {
	p.accept("VALUE")
	origin := p.origin()
	if p.peek(0).kind != tokenString {
		p.unexpected("an SQLSTATE in quotes")
	}
	state := strings.ToUpper(strings.Trim(p.textOf(p.take()), `'"`))
	if !sqlStateForm().MatchString(state) || slices.Contains([]string{"00", "01", "XX"}, state[:2]) {
		p.failAt(origin, "INVALID_SQLSTATE", "an SQLSTATE is five letters or digits that do not start with 00, 01 or XX")
	}
	return state
}

func (p *parser) trigger() Trigger {
	switch {
	case p.accept("SQLSTATE"):
		return Trigger{State: p.sqlState()}
	case p.accept("SQLEXCEPTION"):
		return Trigger{Kind: "SQLEXCEPTION"}
	case p.accept("NOT", "FOUND"):
		return Trigger{Kind: "NOT FOUND"}
	}
	return Trigger{Class: strings.ToUpper(strings.Join(p.name(), "."))}
}

func (p *parser) handler(earlier []Handler, around surroundings) Handler {
	origin := p.take().origin
	if p.at("CONTINUE") {
		p.failAt(origin, "UNSUPPORTED_FEATURE.CONTINUE_EXCEPTION_HANDLER",
			"Keel does not support CONTINUE handlers: put the statement in a BEGIN … END with an EXIT handler")
	}
	p.expect("EXIT", "HANDLER", "FOR")
	triggers := commaList(p, p.trigger)
	for i, trigger := range triggers {
		isHandled := func(other Handler) bool { return slices.Contains(other.Triggers, trigger) }
		switch {
		case slices.Contains(triggers[:i], trigger):
			p.failAt(origin, "INVALID_HANDLER_DECLARATION.DUPLICATE_CONDITION_IN_HANDLER_DECLARATION",
				"the handler names %s twice", trigger)
		case slices.ContainsFunc(earlier, isHandled):
			p.failAt(origin, "DUPLICATE_EXCEPTION_HANDLER.CONDITION", "the block has two handlers for %s", trigger)
		case (trigger.Kind == "") != (triggers[0].Kind == ""):
			p.failAt(origin, "INVALID_HANDLER_DECLARATION.INVALID_CONDITION_COMBINATION",
				"SQLEXCEPTION and NOT FOUND do not go with particular conditions")
		case trigger.Class != "" && fault.SQLState(trigger.Class) == "" && !slices.Contains(around.conditions, trigger.Class):
			p.failAt(origin, "INVALID_HANDLER_DECLARATION.CONDITION_NOT_FOUND",
				"%s is neither a declared condition nor one of Spark's that Keel raises", trigger)
		}
	}
	return Handler{Triggers: triggers, Step: p.step(around)}
}
