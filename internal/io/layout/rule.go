package layout

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/function"
	"github.com/keel/keel/internal/kernel/textconv"
	"github.com/keel/keel/types"
)

// Rule is a function of some columns. It is only ever compared, and never evaluated: rules of the same text give equal
// columns the same value.
type Rule struct {
	// Text has $1, $2 and so on for the columns.
	Text    string   `json:"text"`
	Columns []Column `json:"columns"`
}

// Column is a column that a rule reads.
type Column struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

func (r Rule) equal(other Rule) bool {
	return r.Text == other.Text && slices.Equal(r.Columns, other.Columns)
}

func (r Rule) String() string {
	return r.Text + " of " + list.Join(list.Map(r.Columns, func(c Column) string { return c.Name }))
}

// Buckets returns the rule of Spark's hash partitions.
func Buckets(count int, columns []expr.Column) Rule {
	r := Rule{Text: list.Count(count, "bucket")}
	for _, column := range columns {
		r.Columns = append(r.Columns, Column{column.Name, column.Type.String()})
	}
	return r
}

// longestRule bounds the text of a rule, which repeated columns could make huge.
const longestRule = 16 << 10

// RuleOf states a computed column as a rule over the stored ones. Definitions gives the expression of each column that
// is computed.
func RuleOf(
	column expr.Column, stored []expr.Column, definitions map[expr.ID]expr.Expr, zone *time.Location,
) (Rule, error) {
	s := speller{stored: map[expr.ID]expr.Column{}, definitions: definitions, builtins: function.NewRegistry(), zone: zone}
	for _, c := range stored {
		if original := s.original(c.Ref()); original.Kind == expr.KindColumn && c.ID != column.ID {
			s.stored[original.ID] = c
		}
	}
	if err := s.spell(column.Ref()); err != nil {
		return Rule{}, err
	}
	if s.zoned {
		s.text.WriteString(" in " + zone.String())
	}
	return Rule{s.text.String(), s.columns}, nil
}

type speller struct {
	stored      map[expr.ID]expr.Column
	definitions map[expr.ID]expr.Expr
	builtins    *function.Registry
	zone        *time.Location

	text    strings.Builder
	columns []Column
	zoned   bool
}

// original follows renames.
func (s *speller) original(e expr.Expr) expr.Expr {
	for e.Kind == expr.KindColumn {
		definition, ok := s.definitions[e.ID]
		if !ok || definition.Kind != expr.KindColumn {
			break
		}
		e = definition
	}
	return e
}

func (s *speller) spell(e expr.Expr) error {
	if s.text.Len() > longestRule {
		return fmt.Errorf("it is longer than %d bytes", longestRule)
	}
	s.zoned = s.zoned || e.Type.Contains(types.KindTimestamp)
	switch e = s.original(e.Unaliased()); e.Kind {
	case expr.KindColumn:
		return s.spellColumn(e)
	case expr.KindLiteral:
		if e.Type.IsNested() {
			break // the text of such a value is ambiguous
		}
		value := "null"
		if e.Value.Valid {
			value = strconv.Quote(textconv.Value(e.Type, e.Value, time.UTC))
		}
		s.text.WriteString(e.Type.String() + " " + value)
		return nil
	case expr.KindCall:
		if _, isBuiltin := s.builtins.Scalar(e.Name); isBuiltin && e.Traits&expr.Positional == 0 || e.Name == "cast" {
			return s.spellCall(e)
		}
	}
	return fmt.Errorf("%s is no built-in function of the columns alone", e)
}

func (s *speller) spellColumn(e expr.Expr) error {
	stored, isStored := s.stored[e.ID]
	if definition, ok := s.definitions[e.ID]; ok && !isStored {
		return s.spell(definition)
	}
	switch {
	case !isStored:
		return fmt.Errorf("it reads `%s`, which is not in the files", e.Name)
	case e.Type.Contains(types.KindFloat) || e.Type.Contains(types.KindDouble):
		return fmt.Errorf("it reads `%s`, in which 0.0 and -0.0 are equal keys", e.Name)
	}
	column := Column{stored.Name, stored.Type.String()}
	if !slices.Contains(s.columns, column) {
		s.columns = append(s.columns, column)
	}
	s.text.WriteString("$" + strconv.Itoa(slices.Index(s.columns, column)+1))
	return nil
}

func (s *speller) spellCall(e expr.Expr) error {
	s.text.WriteString(e.Name + "(")
	for i, arg := range e.Args {
		if i > 0 {
			s.text.WriteString(", ")
		}
		if err := s.spell(arg); err != nil {
			return err
		}
	}
	s.text.WriteString(")::" + e.Type.String())
	if e.Semantics != nil {
		s.spellSettings(e.Semantics)
	}
	return nil
}

// spellSettings names those that can give a call another value of the same type.
func (s *speller) spellSettings(under *settings.Semantics) {
	if under.ANSIOff {
		fmt.Fprintf(&s.text, " with ANSI off (size of null is null: %t)", under.SizeOfNullIsNull)
	}
	if under.TimeParser == settings.Legacy {
		s.text.WriteString(" with legacy patterns")
	}
	if under.Zone.String() != s.zone.String() {
		s.text.WriteString(" in " + under.Zone.String())
	}
}
