package goconv

import "reflect"

// Fields returns the names and Go types of the columns that a struct stands for, or nothing for any other type.
func Fields(goType reflect.Type) (fields []reflect.StructField) {
	if isRow(goType) {
		for _, m := range membersOf(goType) {
			fields = append(fields, reflect.StructField{Name: m.name, Type: m.typ, Index: m.index})
		}
	}
	return fields
}
