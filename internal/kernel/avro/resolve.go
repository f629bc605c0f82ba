package avro

import (
	"errors"
	"fmt"
	"slices"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
)

// step reads one value of the writer's schema. It adds exactly one row to its column, also if the input fails.
type step func(in *input)

// resolver compiles a pair of schemas into steps.
type resolver struct {
	Options
	decoder *Decoder
	steps   int
}

func mismatch(w, r *Schema) error { return fmt.Errorf("the type %s cannot be read as %s", w, r) }

// inField says where in a schema an error lies, and keeps its class.
func inField(name string, err error) error {
	if known, ok := errors.AsType[*fault.Error](err); ok {
		return fault.New(known.Class, "field `%s`: %s", name, known.Message)
	}
	return fmt.Errorf("field `%s`: %w", name, err)
}

// resolve returns the step that reads the writer's w as the reader's r, into c unless that is nil.
func (x *resolver) resolve(w, r *Schema, c *column) (step, error) {
	switch x.steps++; {
	case x.steps > 8*mostTypes:
		return nil, errTooLarge
	case c == nil:
		return func(in *input) { in.skip(w, 0) }, nil
	case w.kind == kindUnion:
		return x.fromUnion(w, r, c)
	case r.kind == kindUnion:
		return x.toUnion(w, r, c)
	case w.kind != r.kind && !promotes(w.kind, r.kind):
		return nil, mismatch(w, r)
	case w.kind == kindRecord:
		return x.record(w, r, c)
	case w.kind == kindArray || w.kind == kindMap:
		return x.list(w, r, c)
	}
	return x.scalar(w, r, c)
}

func promotes(from, to kind) bool {
	return kindInt <= from && from < to && to <= kindDouble ||
		from == kindBytes && to == kindString || from == kindString && to == kindBytes
}

// fromUnion lets a branch that cannot be read fail only when a value takes it, unless no other can be read.
func (x *resolver) fromUnion(w, r *Schema, c *column) (step, error) {
	steps := make([]step, len(w.parts))
	var failures []error
	for i, branch := range w.parts {
		read, err := x.resolve(branch, r, c)
		steps[i] = read
		if err == nil {
			continue
		}
		if x.steps > 8*mostTypes {
			return nil, err
		}
		if branch.kind != kindNull {
			failures = append(failures, err)
		}
		steps[i] = func(in *input) {
			in.fail(err)
			c.addNull()
		}
	}
	if len(failures) > 0 && len(failures) == len(w.members()) {
		return nil, failures[0]
	}
	return func(in *input) {
		if branch := in.index(len(steps)); branch >= 0 {
			steps[branch](in)
		} else {
			c.addNull()
		}
	}, nil
}

func (x *resolver) toUnion(w, r *Schema, c *column) (step, error) {
	branch, members := bestBranch(w, r), r.members()
	switch _, isNumber := numberType(members); {
	case branch == nil:
		return nil, mismatch(w, r)
	case branch.kind == kindNull || len(members) == 1 || isNumber:
		return x.resolve(w, branch, c)
	}
	member := c.children[slices.Index(members, branch)]
	read, err := x.resolve(w, branch, member)
	return func(in *input) {
		read(in)
		c.addNullsExcept(member)
		c.nulls = append(c.nulls, false)
	}, err
}

// bestBranch returns the branch of the reader's union that takes a type, or nil.
func bestBranch(w, union *Schema) *Schema {
	isAlias := func(alias string) bool { return shortName(alias) == w.name() }
	for _, suits := range []func(*Schema) bool{
		func(r *Schema) bool {
			return r.kind == w.kind &&
				(!r.isNamed() || FullName(r.node.Namespace, r.node.Name) == FullName(w.node.Namespace, w.node.Name))
		},
		func(r *Schema) bool {
			return r.kind == w.kind && (r.name() == w.name() || slices.ContainsFunc(r.node.Aliases, isAlias))
		},
		// Spark and Hive name nested types by where they lie, so the only member is meant, whatever its name.
		func(r *Schema) bool { return promotes(w.kind, r.kind) || r.kind == w.kind && len(union.members()) == 1 },
	} {
		if at := slices.IndexFunc(union.parts, suits); at >= 0 {
			return union.parts[at]
		}
	}
	return nil
}

func (x *resolver) record(w, r *Schema, c *column) (step, error) {
	positions := map[string]int{}
	for i, field := range r.node.Fields {
		positions[field.Name] = i
	}
	for i, field := range r.node.Fields {
		for _, alias := range field.Aliases {
			if w != r {
				positions[alias] = i
			}
		}
	}
	var steps []step
	isWritten := make([]bool, len(r.parts))
	for i, field := range w.node.Fields {
		var as *Schema
		var into *column
		if at, ok := positions[field.Name]; ok {
			if isWritten[at] {
				return nil, fmt.Errorf("the data has the field `%s` under two names", r.node.Fields[at].Name)
			}
			as, into, isWritten[at] = r.parts[at], c.children[at], true
		}
		read, err := x.resolve(w.parts[i], as, into)
		if err != nil {
			return nil, inField(field.Name, err)
		}
		steps = append(steps, read)
	}
	for at, child := range c.children {
		if !isWritten[at] && child != nil {
			fill, err := x.fallBack(r, at, child)
			if err != nil {
				return nil, err
			}
			steps = append(steps, fill)
		}
	}
	return func(in *input) {
		for _, read := range steps {
			read(in)
		}
		c.nulls = append(c.nulls, false)
	}, nil
}

// fallBack returns a step that reads nothing, and adds the default of a record's field.
func (x *resolver) fallBack(r *Schema, field int, c *column) (step, error) {
	datum, err := r.defaultOf(field)
	if err != nil {
		return nil, err
	}
	read, err := x.resolve(r.parts[field], r.parts[field], c)
	constant := new(input)
	return func(in *input) {
		*constant = input{data: datum}
		read(constant)
		if constant.err != nil {
			in.fail(constant.err)
		}
	}, err
}

func (x *resolver) list(w, r *Schema, c *column) (step, error) {
	keys, items := c.children[0], c.children[len(c.children)-1]
	read, err := x.resolve(w.parts[0], r.parts[0], items)
	width := items.width()
	if w.kind == kindMap {
		width += keys.width()
	}
	return func(in *input) {
		first := len(items.nulls)
		for count, _ := in.block(w); count > 0; count, _ = in.block(w) {
			if err := x.decoder.charge(count * width); err != nil {
				in.fail(err)
			}
			for ; count > 0 && in.err == nil; count-- {
				if w.kind == kindMap {
					add(keys, &keys.texts, in.bytes())
				}
				read(in)
			}
		}
		add(c, &c.spans, vector.Span{Start: int32(first), Len: int32(len(items.nulls) - first)})
	}, err
}
