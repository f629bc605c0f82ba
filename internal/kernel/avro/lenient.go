package avro

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	library "github.com/twmb/avro"
)

// asideProperty holds, as JSON, the default of a field that was not checked when its schema was parsed.
const asideProperty = "keel.default"

// lenient returns a schema without the mistakes that the library refuses and Java's reader overlooks.
func lenient(text string) string {
	var tree any
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber() // a long keeps its digits
	if !json.Valid([]byte(text)) || decoder.Decode(&tree) != nil {
		return text
	}
	mend(tree)
	mended, _ := json.Marshal(tree) // it came from JSON
	return string(mended)
}

func mend(tree any) {
	switch tree := tree.(type) {
	case object:
		setDefaultAside(tree)
		delete(tree, "order")
		// By Avro's rules, a logical type that is not valid leaves the type that stores it.
		if tree["logicalType"] == "decimal" && !isValidDecimal(tree) {
			delete(tree, "logicalType")
			delete(tree, "precision")
			delete(tree, "scale")
		}
		for _, member := range tree {
			mend(member)
		}
	case []any:
		for _, item := range tree {
			mend(item)
		}
	}
}

// setDefaultAside keeps a wrong default from mattering until it is needed. An enum's stays if it is a symbol.
func setDefaultAside(node object) {
	value, hasDefault := node["default"]
	symbols, _ := node["symbols"].([]any)
	if symbol, isText := value.(string); hasDefault && (!isText || !slices.Contains(symbols, any(symbol))) {
		text, _ := json.Marshal(value) // it came from JSON
		node[asideProperty] = string(text)
		delete(node, "default")
	}
}

func isValidDecimal(node object) bool {
	number := func(key string) int64 {
		text, isNumber := node[key].(json.Number)
		if n, err := text.Int64(); isNumber && err == nil || node[key] == nil {
			return n
		}
		return -1
	}
	precision, scale := number("precision"), number("scale")
	fits := node["type"] == "bytes" || node["type"] == "fixed" && decimalBytes(precision) <= float64(number("size"))
	return fits && precision > 0 && 0 <= scale && scale <= precision
}

// defaultOf returns the default of a record's field as a datum.
func (s *Schema) defaultOf(field int) (string, error) {
	f := &s.node.Fields[field]
	schema, err := f.Type.Schema(anyName)
	if err != nil {
		return "", err
	}
	if text, isAside := f.Props[asideProperty].(string); isAside {
		const alone = `{"type": "record", "name": "keel.holder", "fields": [{"name": "f", "type": %s, "default": %s}]}`
		if holder, err := library.Parse(fmt.Sprintf(alone, schema, text), anyName); err == nil {
			f = &holder.Root().Fields[0]
		}
	}
	if !f.HasDefault {
		return "", fmt.Errorf("the data lacks the field `%s`, for which the Avro schema has no valid default", f.Name)
	}
	datum, err := schema.Encode(f.Default)
	return string(datum), err
}
