package delta

import "fmt"

// CharLength implements [logical.Padded].
func (s *snapshot) CharLength(field int) (length int) {
	if columns := s.version.Schema.Columns; field < len(columns) {
		_, _ = fmt.Sscanf(columns[field].CharType, "char(%d)", &length) // any other type leaves 0
	}
	return length
}
