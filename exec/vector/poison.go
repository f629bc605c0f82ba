package vector

import "unsafe"

// Poison overwrites flat columns that were lent, the bytes of their strings included, so that a test finds code which
// kept them. The caller must own all of that memory.
func Poison(columns []*Vector) {
	const pattern = 0x5b
	for _, column := range columns {
		switch layout := column.Layout(); {
		case layout == String:
			for _, text := range Values[string](column) {
				Fill(unsafe.Slice(unsafe.StringData(text), len(text)), pattern)
			}
		case layout == Bool:
			Not(Values[bool](column), Values[bool](column))
		case layout.IsFixed():
			Fill(column.Bytes(), pattern)
		}
		Not(column.Nulls, column.Nulls)
		Poison(column.Children)
	}
}
