package scalar

import (
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
)

// An expression travels to another process as a tree, which a tangled one must not become. So it is packed into a call
// whose arguments are its shared parts and then its top. Each of those stands for an earlier one by a numbered leaf.
const packedCall, packedPart = "packed parts", "packed part"

// Pack returns a small tree that compiles to the same as e.
func Pack(e expr.Expr) expr.Expr {
	if !e.IsTangled() {
		return e
	}
	if e.Kind == expr.KindAggregate {
		e.Args = list.Map(e.Args, Pack)
		return e
	}
	isRepeated := map[expr.Identity]bool{}
	visitRepeats([]expr.Expr{e}, func(*expr.Expr) bool { return false }, func(part *expr.Expr) {
		isRepeated[part.Identity()] = true
	})
	var parts []expr.Expr
	var done expr.Memo[expr.Expr]
	var pack func(e expr.Expr) expr.Expr
	pack = func(e expr.Expr) expr.Expr {
		return done.Of(&e, func() expr.Expr {
			if len(e.Args) == 0 {
				return e
			}
			node := e
			node.Args = list.Map(e.Args, pack)
			if !isRepeated[e.Identity()] {
				return node
			}
			parts = append(parts, node)
			return expr.Expr{Kind: expr.KindCall, Name: packedPart, ID: expr.ID(len(parts) - 1), Type: e.Type}
		})
	}
	top := pack(e)
	return expr.Expr{Kind: expr.KindCall, Name: packedCall, Args: append(parts, top), Type: e.Type}
}

func isPacked(e expr.Expr) bool { return e.Kind == expr.KindCall && e.Name == packedCall }

// unpacked returns the expressions with the parts of those that were packed shared again.
func unpacked(exprs ...expr.Expr) []expr.Expr {
	holdsPacked := func(e expr.Expr) bool {
		for node := range e.Nodes() {
			if isPacked(node) {
				return true
			}
		}
		return false
	}
	if !slices.ContainsFunc(exprs, holdsPacked) {
		return exprs
	}
	return list.Map(exprs, func(e expr.Expr) expr.Expr { return e.Rewrite(unpack) })
}

func unpack(e expr.Expr) expr.Expr {
	if !isPacked(e) {
		return e
	}
	var parts []expr.Expr
	for _, packed := range e.Args {
		parts = append(parts, packed.Rewrite(func(node expr.Expr) expr.Expr {
			if node.Kind == expr.KindCall && node.Name == packedPart && len(node.Args) == 0 {
				return parts[node.ID]
			}
			return node
		}))
	}
	return parts[len(parts)-1]
}
