package delta

import (
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/table/delta/deltalog"
	"github.com/keel/keel/table"
)

// alteration is a change of all but a table's rows.
type alteration struct {
	// operation and parameters are for the history, as Spark has them.
	operation  string
	parameters map[string]string
	apply      func(*deltalog.Definition) (*deltalog.Definition, error)
}

// alter commits an alteration as one version, unless it changes nothing. It starts again if another writer comes first.
func (t *Table) alter(a alteration) (result table.Result, err error) {
	const tries = 10
	for range tries {
		if result.Version, err = t.tryAltering(a); !errors.Is(err, deltalog.ErrConflict) {
			break
		}
	}
	return result, err
}

func (t *Table) tryAltering(a alteration) (version int64, err error) {
	base, err := t.latest()
	if err == nil {
		err = base.CheckWritable()
	}
	if err != nil {
		return 0, err
	}
	next, err := a.apply(base.Definition)
	if err != nil {
		return 0, err
	} else if reflect.DeepEqual(next.Metadata, base.Metadata) && reflect.DeepEqual(next.Protocol, base.Protocol) {
		return base.Version, nil
	}
	change := deltalog.Transaction{Base: base, Definition: next, Operation: a.operation, Parameters: a.parameters}
	if hasRead, err := t.checkNewRules(base, next); err != nil {
		return 0, err
	} else if hasRead { // so rows that arrive meanwhile are a conflict, and are checked by the next try
		change.Reads = func(*deltalog.File) bool { return true }
	}
	return change.Commit()
}

func asJSON(value any) string {
	text, _ := json.Marshal(value) // it is only ever given strings
	return string(text)
}

// SetProperties sets some properties and removes others. The key "comment" stands for the table's description.
func (t *Table) SetProperties(set map[string]string, unset []string) (table.Result, error) {
	a := alteration{operation: "SET TBLPROPERTIES", parameters: map[string]string{"properties": asJSON(set)}}
	if len(set) == 0 {
		a.operation, a.parameters["properties"] = "UNSET TBLPROPERTIES", asJSON(unset)
	}
	const commentKey = "comment"
	comment, hasComment := set[commentKey]
	set = maps.Clone(set)
	delete(set, commentKey)
	a.apply = func(d *deltalog.Definition) (*deltalog.Definition, error) {
		next, err := d.SetProperties(set, unset)
		if err == nil && (hasComment || slices.Contains(unset, commentKey)) {
			return next.Describe(comment)
		}
		return next, err
	}
	return t.alter(a)
}

// AddConstraint adds a CHECK constraint, whose SQL must be true of each row.
func (t *Table) AddConstraint(name, condition string) (table.Result, error) {
	return t.alter(alteration{"ADD CONSTRAINT", map[string]string{"name": name, "expr": condition},
		func(d *deltalog.Definition) (*deltalog.Definition, error) {
			if old, exists := constraintNamed(d, name); exists {
				return nil, fault.New("DELTA_CONSTRAINT_ALREADY_EXISTS", "the constraint %s exists, as CHECK (%s). Drop it first",
					old.Name, old.SQL)
			}
			return d.SetProperties(map[string]string{deltalog.ConstraintPrefix + name: condition}, nil)
		}})
}

// DropConstraint removes a CHECK constraint.
func (t *Table) DropConstraint(name string, ifExists bool) (table.Result, error) {
	return t.alter(alteration{"DROP CONSTRAINT", map[string]string{"name": name},
		func(d *deltalog.Definition) (*deltalog.Definition, error) {
			if _, exists := constraintNamed(d, name); exists {
				return d.SetProperties(nil, []string{deltalog.ConstraintPrefix + name})
			} else if ifExists {
				return d, nil
			}
			return nil, fault.New("DELTA_CONSTRAINT_DOES_NOT_EXIST", "the table has no constraint %s", name)
		}})
}

func constraintNamed(d *deltalog.Definition, name string) (_ deltalog.Constraint, exists bool) {
	for _, constraint := range d.Constraints() {
		if strings.EqualFold(constraint.Name, name) {
			return constraint, true
		}
	}
	return deltalog.Constraint{}, false
}
