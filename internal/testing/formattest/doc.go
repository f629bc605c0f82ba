// Package formattest tests the formats of files through frames, as users reach them.
package formattest
