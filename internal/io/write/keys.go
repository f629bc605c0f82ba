package write

import (
	"slices"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/plan"
)

// WithKeys returns a plan of the node's columns, and then one for each key.
func WithKeys(node plan.Node, keys []expr.Expr) plan.Node {
	if len(keys) == 0 {
		return node
	}
	return plan.Select{Input: node, Exprs: append([]expr.Expr{{Kind: expr.KindStar}}, keys...)}
}

// Keyed is an analyzed plan whose first columns are its input's, and whose others are computed keys.
type Keyed struct {
	Node   plan.Node
	Inputs int
	// Positions holds the column of each key.
	Positions []int
}

// FindKeys takes what WithKeys made, once analyzed, and drops the keys that only repeat a column.
func FindKeys(analyzed plan.Node, keys []expr.Expr) (Keyed, error) {
	all := analyzed.Output()
	k := Keyed{Node: analyzed, Inputs: len(all) - len(keys)}
	kept := slices.Clone(all[:k.Inputs])
	for i, key := range keys {
		if key.Kind == expr.KindStar {
			return k, badArgument("a key is one column, and cannot be %s", key)
		}
		column := all[k.Inputs+i]
		position := slices.IndexFunc(kept, func(c expr.Column) bool { return c.ID == column.ID })
		if position < 0 && key.Kind == expr.KindName && len(key.Path) == 1 {
			position = spelling.IndexOf(namesOf(all[:k.Inputs]), key.Path[0])
		}
		if position < 0 {
			position, kept = len(kept), append(kept, column)
		}
		k.Positions = append(k.Positions, position)
	}
	if len(kept) < len(all) {
		k.Node = plan.Project{Input: analyzed, Exprs: list.Map(kept, expr.Column.Ref)}
	}
	return k, nil
}

// KeyNames returns the names by which templates and manifests know the keys of a split.
func KeyNames(keys []expr.Expr) (names []string, err error) {
	for _, key := range keys {
		name := key.Name
		if key.Kind == expr.KindName {
			name = key.Path[len(key.Path)-1]
		} else if key.Kind != expr.KindAlias {
			return nil, badArgument("the key %s is computed, so it needs a name", key)
		}
		if spelling.IndexOf(names, name) >= 0 {
			return nil, badArgument("two keys are named `%s`", name)
		}
		names = append(names, name)
	}
	return names, nil
}

// bindTemplate parses a path that must name all keys and no others, and puts their positions in its order.
func bindTemplate(path string, keys []expr.Expr, positions []int) (_ output.Template, ordered []int, _ error) {
	names, err := KeyNames(keys)
	if err != nil {
		return output.Template{}, nil, err
	}
	template, err := output.ParseTemplate(path)
	if err != nil {
		return template, nil, err
	}
	for _, name := range template.Keys() {
		i := spelling.IndexOf(names, name)
		if i < 0 {
			return template, nil, fault.New("INVALID_PATH_TEMPLATE",
				"the path has {%s}, and the keys are only %s", name, list.Join(names))
		}
		ordered = append(ordered, positions[i])
	}
	for _, name := range names {
		if spelling.IndexOf(template.Keys(), name) < 0 {
			return template, nil, fault.New("INVALID_PATH_TEMPLATE", "the path must name each key, as in %s/{%s}",
				strings.TrimSuffix(path, "/"), name)
		}
	}
	return template, ordered, nil
}

func namesOf(columns []expr.Column) []string {
	return list.Map(columns, func(c expr.Column) string { return c.Name })
}

func badArgument(format string, args ...any) error {
	return fault.New("INVALID_PARAMETER_VALUE", format, args...)
}
