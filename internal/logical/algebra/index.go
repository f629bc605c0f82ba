package algebra

import (
	"hash/maphash"
	"unsafe"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/plan"
)

// Index numbers expressions, so that the same computation has the same number. Looking up every node of an expression
// takes time in proportion to its size. The zero Index is empty.
type Index struct {
	// Exprs holds each at its number.
	Exprs []expr.Expr

	numbers map[uint64][]int
	hashes  map[expr.Identity]uint64
}

// Find returns the number of e, or -1.
func (x *Index) Find(e expr.Expr) int {
	if len(x.Exprs) > 0 {
		for _, number := range x.numbers[x.hash(&e)] {
			if x.Exprs[number].SameAs(e) {
				return number
			}
		}
	}
	return -1
}

// Add returns the number of e, and whether it had none before.
func (x *Index) Add(e expr.Expr) (number int, isNew bool) {
	if number = x.Find(e); number >= 0 {
		return number, false
	}
	if x.numbers == nil {
		x.numbers, x.hashes = map[uint64][]int{}, map[expr.Identity]uint64{}
	}
	hash := x.hash(&e)
	x.numbers[hash], x.Exprs = append(x.numbers[hash], len(x.Exprs)), append(x.Exprs, e)
	return len(x.Exprs) - 1, true
}

var seed = maphash.MakeSeed()

func (x *Index) hash(e *expr.Expr) uint64 {
	if len(e.Args) == 0 {
		return LeafHash(e)
	}
	hash, ok := x.hashes[e.Identity()]
	if !ok {
		hash = maphash.String(seed, e.Name)
		for i := range e.Args {
			hash = maphash.Comparable(seed, [2]uint64{hash, x.hash(&e.Args[i])})
		}
		x.hashes[e.Identity()] = hash
	}
	return hash
}

// LeafHash is the same for nodes without arguments that are the same.
func LeafHash(e *expr.Expr) uint64 {
	hash := maphash.Comparable(seed, [2]int64{int64(e.ID), e.Value.Low})
	if e.Value.Text != "" {
		hash ^= maphash.String(seed, e.Value.Text)
	}
	return hash
}

// Address is the same for all copies of one [plan.Node] value, and differs for any other. Nodes themselves cannot be
// compared, and so this is the two words of the interface.
type Address [2]unsafe.Pointer

// AddressOf returns the address of a node.
func AddressOf(node plan.Node) Address { return *(*Address)(unsafe.Pointer(&node)) }
