package join

import "testing"

// AlwaysSearch has joins use the indexes of their conditions even where that is slower, until the test ends.
func AlwaysSearch(t *testing.T) {
	alwaysSearch = true
	t.Cleanup(func() { alwaysSearch = false })
}
