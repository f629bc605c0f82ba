package s3store

import "testing"

// CopyInParts has the store copy each object of more than so many bytes in parts of that size, for a test.
func CopyInParts(t *testing.T, size int64) {
	oldMost, oldPart := mostCopied, copiedPart
	mostCopied, copiedPart = size, size
	t.Cleanup(func() { mostCopied, copiedPart = oldMost, oldPart })
}
