package session

import (
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/internal/table/delta"
	"github.com/keel/keel/internal/table/versioned"
	tables "github.com/keel/keel/table"
	"github.com/keel/keel/types"
)

// alterDelta runs an ALTER TABLE that a Delta table keeps in its log, and reports false for any other statement.
func (c command) alterDelta(statement parser.Statement) (isDelta bool, _ error) {
	name, alter := deltaAlteration(statement)
	if alter == nil {
		return false, nil
	}
	found, err := c.findWritable(logical.TableName{Name: name}, "ALTER TABLE")
	t, isDelta := found.Writable.(versioned.DeltaTable)
	if !isDelta {
		return false, nil // the way of other tables reports what is wrong
	} else if err == nil {
		_, err = alter(t)
	}
	return true, err
}

type alteration func(versioned.DeltaTable) (tables.Result, error)

func deltaAlteration(statement parser.Statement) (name []string, _ alteration) {
	switch s := statement.(type) {
	case parser.AddColumns:
		return s.Table, func(t versioned.DeltaTable) (tables.Result, error) {
			columns, err := list.TryMap(s.Columns, newDeltaColumn)
			if err != nil {
				return tables.Result{}, err
			}
			return t.AddColumns(columns)
		}
	case parser.AlterColumns:
		return s.Table, func(t versioned.DeltaTable) (tables.Result, error) {
			changes, err := list.TryMap(s.Changes, deltaColumnChange)
			if err != nil {
				return tables.Result{}, err
			}
			return t.ChangeColumns(changes)
		}
	case parser.RenameColumn:
		return s.Table, func(t versioned.DeltaTable) (tables.Result, error) { return t.RenameColumn(s.From, s.To) }
	case parser.DropColumns:
		return s.Table, func(t versioned.DeltaTable) (tables.Result, error) { return t.DropColumns(s.Paths, s.IfExists) }
	case parser.AddConstraint:
		return s.Table, func(t versioned.DeltaTable) (tables.Result, error) { return t.AddConstraint(s.Name, s.Condition) }
	case parser.DropConstraint:
		return s.Table, func(t versioned.DeltaTable) (tables.Result, error) { return t.DropConstraint(s.Name, s.IfExists) }
	case parser.SetProperties:
		if s.Options == nil {
			return s.Table, func(t versioned.DeltaTable) (tables.Result, error) { return t.SetProperties(s.Set, s.Unset) }
		}
	}
	return nil, nil
}

func newDeltaColumn(added parser.NewColumn) (delta.NewColumn, error) {
	return delta.NewColumn{
		Parent: added.Parent, Field: types.Field{Name: added.Name, Type: added.Type}, Comment: added.Comment,
		CharType: charType(added.Column), Position: delta.Position(added.Position),
	}, checkNewColumns(added.Column)
}

func deltaColumnChange(given parser.ColumnChange) (delta.ColumnChange, error) {
	change := delta.ColumnChange{
		Path: given.Path, Comment: given.Comment, NotNull: given.NotNull, Position: delta.Position(given.Position),
	}
	if given.Default != nil {
		return change, fault.Unsupported("a DEFAULT in a Delta table")
	}
	if given.Retyped != nil && given.Retyped.Length > 0 {
		return change, fault.Unsupported("changing a column of a Delta table to CHAR or VARCHAR")
	} else if given.Retyped != nil {
		change.Type = &given.Retyped.Type
	}
	return change, nil
}
