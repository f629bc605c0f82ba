package feed

import (
	"slices"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/io/storage"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/table"
	"github.com/keel/keel/types"
)

// The columns that follow a table's own in a change data feed.
const (
	ChangeType      = "_change_type"
	CommitVersion   = "_commit_version"
	CommitTimestamp = "_commit_timestamp"
)

const deltaOrdering = "Delta's versions"

// readDelta takes each row for a whole one. So a column that some file lacks is null, as it is in Delta.
func readDelta(engine Engine, source plan.Node, target Target) (_ Changes, err error) {
	read, isRead := source.(plan.Read)
	if isRead {
		withVersion := target
		if !target.has(CommitVersion) {
			withVersion.Schema = append(slices.Clip(target.Schema), types.Field{Name: CommitVersion, Type: types.Long})
		}
		source, err = engine.ReadLike(read, withVersion)
	} else {
		source, err = engine.Hold(source) // it is read more than once
	}
	if err != nil {
		return Changes{}, err
	}
	schema, err := engine.SchemaOf(source)
	if err == nil {
		err = checkDelta(schema, target)
	}
	if err != nil {
		return Changes{}, err
	}
	own := types.Schema{{Name: ChangeType}, {Name: CommitVersion}, {Name: CommitTimestamp}}
	passed := list.Filter(schema.Names(), func(name string) bool {
		return target.has(name) || spelling.IndexOfField(own, name) < 0
	})

	// A preimage is a delete only where the update changed the key.
	kind, identity := named(ChangeType), append(slices.Clip(target.Key), CommitVersion)
	isPreimage := kind.EqNullSafe(expr.Lit("update_preimage"))
	postimages := selecting(where(source, kind.Eq(expr.Lit("update_postimage"))), list.Map(identity, named)...)
	moved := plan.Join{Left: where(source, isPreimage), Right: postimages, Type: plan.AntiJoin, Using: identity}
	rows := plan.Union{Parts: []plan.Node{where(source, expr.Not(isPreimage)), moved}, ByName: true}

	removes := kind.In("delete", "update_preimage")
	op := expr.When(removes, expr.Lit("D")).When(kind.In("insert"), expr.Lit("I")).
		When(kind.In("update_postimage"), expr.Lit("U")).
		Otherwise(Refusing(expr.Lit("the column "+ChangeType+" holds "), kind,
			", and takes insert, delete, update_preimage or update_postimage"))
	version := expr.Coalesce(named(CommitVersion).Cast(types.Long),
		Refusing(expr.Lit("the column "+CommitVersion+" holds "), named(CommitVersion), ""))
	// A version removes rows before it adds any, also if its files come in different batches.
	sequence := expr.Call("named_struct", expr.Lit("version"), version,
		expr.Lit("step"), expr.When(removes, 0).Otherwise(1).Cast(types.Long))
	columns := append(list.Map(passed, named), op.As(OpColumn), sequence.As(SequenceColumn))
	// Spark's JSON leaves nulls out, so a column may be in no record at all.
	lacking := list.Filter(target.Schema, func(f types.Field) bool { return spelling.IndexOfField(schema, f.Name) < 0 })
	if len(lacking) > 0 && isRead && isJSON(engine, read) {
		for _, field := range lacking {
			columns = append(columns, expr.Lit(nil).Cast(field.Type).As(field.Name))
		}
	}
	return Changes{Rows: selecting(rows, columns...), Ordering: deltaOrdering}, nil
}

func isJSON(engine Engine, read plan.Read) bool {
	if read.Format != "" {
		return strings.HasPrefix(strings.ToLower(read.Format), "json")
	}
	files, _ := Files(engine.Job, table.Delta, read) // they were just read
	return slices.ContainsFunc(files, func(f storage.Entry) bool { return dataset.FormatOfName(f.Name) == "json" })
}

func checkDelta(schema types.Schema, target Target) error {
	for _, name := range append([]string{ChangeType, CommitVersion}, target.Key...) {
		if spelling.IndexOfField(schema, name) < 0 {
			return fault.New(classInvalid, "the feed has no column `%s`, only %s. Delta's feed is the rows that "+
				"table_changes or readChangeFeed gives, and not the files in _change_data", name, list.Join(schema.Names()))
		}
	}
	// The unsigned version of delta-rs is read as a decimal.
	t := schema[spelling.IndexOfField(schema, CommitVersion)].Type
	if !t.IsIntegral() && (t.Kind != types.KindDecimal || t.Scale > 0) {
		return fault.New(classInvalid, "the column %s is %s, and not a whole number", CommitVersion, t)
	}
	return nil
}
