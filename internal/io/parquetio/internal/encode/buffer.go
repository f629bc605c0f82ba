package encode

import "github.com/keel/keel/internal/base/memory"

// slack is the spare capacity that every buffer keeps, so that its last item can be moved as whole words.
const slack = 32

// reserve gives a buffer the capacity for n more items, and keeps its content.
func reserve[T byte | int32 | uint64](scope *memory.Scope, buffer *[]T, n int) error {
	old := *buffer
	if len(old)+n+slack <= cap(old) {
		return nil
	}
	larger, err := memory.Alloc[T](scope, max(len(old)+n+slack, 2*cap(old)))
	if err != nil {
		return err
	}
	*buffer = larger[:copy(larger, old)]
	memory.Free(scope, old)
	return nil
}

// extend adds n items of arbitrary content to a buffer, and returns them.
func extend[T byte | int32 | uint64](scope *memory.Scope, buffer *[]T, n int) ([]T, error) {
	if err := reserve(scope, buffer, n); err != nil {
		return nil, err
	}
	first := len(*buffer)
	*buffer = (*buffer)[:first+n]
	return (*buffer)[first:], nil
}

func appendAll[T byte | int32 | uint64](scope *memory.Scope, buffer *[]T, items []T) error {
	added, err := extend(scope, buffer, len(items))
	copy(added, items)
	return err
}
