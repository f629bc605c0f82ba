package function

import (
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/function/jsontext"
	"github.com/keel/keel/types"
)

func jsonScalars() []Scalar {
	s := types.String
	return []Scalar{
		define("get_json_object(json, path): the text at a path such as '$.orders[0].id', in which [*] is every element.",
			fixed(perWorker(jsonAtPath), s, s, s)),
		hidden("json member", fixed(perWorker(jsonMember), s, s, s)),
		define("json_array_length(json): the number of elements of the outermost array.",
			exactlyOf(perWorker(jsonArrayLength), types.Int, s)),
		define("json_object_keys(json): the keys of the outermost object.",
			exactlyOf(perWorker(jsonObjectKeys), types.Array(s), s)),
		define("from_json(json, schema[, options]): the struct, array or map of a schema such as "+
			"'id int, tags array<string>'.",
			taking(1, 2, bindFromJSON)),
		define("to_json(x[, options]): a struct, an array, a map or a variant as JSON.", taking(1, 2, bindToJSON)),
		define("schema_of_json(json[, options]): the type that a constant text has, for from_json.",
			taking(1, 2, bindSchemaOfJSON)),
		define("from_csv(line, schema[, options]): the struct of a schema such as 'id int, name string'.",
			taking(1, 2, bindFromCSV)),
		define("schema_of_csv(line[, options]): the struct that a constant line has, for from_csv.",
			taking(1, 2, bindSchemaOfCSV)),
		define("to_csv(struct[, options]): the fields as a line of CSV.", taking(1, 2, bindToCSV)),
	}
}

func jsonAtPath() Bound {
	parser := jsontext.Parser{Controls: true}
	parsePath := func(text string) (jsontext.Path, error) { return valid(jsontext.ParsePath(text)) }
	paths := lastParsed[jsontext.Path]{parse: parsePath}
	return spelling2(orNull, func(text []byte, json, pathText string) ([]byte, error) {
		path, err := paths.get(pathText)
		if err != nil {
			return nil, err
		}
		value, ok := parser.Parse(json)
		if !ok {
			return nil, errNull
		}
		return valid(path.Find(text, value))
	})
}

// jsonMember gives one result of json_tuple: the last member with the key that is not null.
func jsonMember() Bound {
	parser := jsontext.Parser{Controls: true}
	return spelling2(orNull, func(text []byte, json, wanted string) ([]byte, error) {
		object, ok := parser.Parse(json)
		if !ok || object.Kind() != jsontext.Object {
			return nil, errNull
		}
		found := false
		for key, member := range object.Items() {
			if key == wanted && member.Kind() != jsontext.Null {
				text, found = member.AppendBare(text[:0]), true
			}
		}
		return valid(text, found)
	})
}

func jsonArrayLength() Bound {
	parser := jsontext.Parser{Controls: true}
	return checked1(orNull, func(json string) (length int32, _ error) {
		array, ok := parser.Parse(json)
		if !ok || array.Kind() != jsontext.Array {
			return 0, errNull
		}
		for range array.Items() {
			length++
		}
		return length, nil
	})
}

func jsonObjectKeys() Bound {
	parser := jsontext.Parser{Controls: true}
	bound := listing(orNull, func(keys []string, _ vec, args []vec, row int) ([]string, error) {
		object, ok := parser.Parse(vector.Values[string](args[0])[row])
		if !ok || object.Kind() != jsontext.Object {
			return nil, errNull
		}
		for key := range object.Items() {
			keys = append(keys, key)
		}
		return keys, nil
	})
	bound.Kernel = bound.KernelFor(nil)
	return bound
}
