package plans

import (
	"encoding/json"
	"fmt"

	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/types"
)

// StoredSchema is a schema as JSON.
type StoredSchema types.Schema

type storedField struct {
	Name      string       `json:"name"`
	Kind      string       `json:"kind"`
	Precision int          `json:"precision,omitempty"`
	Scale     int          `json:"scale,omitempty"`
	Fields    StoredSchema `json:"fields,omitempty"`
}

// MarshalJSON implements [json.Marshaler].
func (s StoredSchema) MarshalJSON() ([]byte, error) {
	return json.Marshal(list.Map(s, func(f types.Field) storedField {
		return storedField{f.Name, f.Type.Kind.String(), f.Type.Precision, f.Type.Scale, f.Type.Fields}
	}))
}

// UnmarshalJSON implements [json.Unmarshaler].
func (s *StoredSchema) UnmarshalJSON(data []byte) (err error) {
	var fields []storedField
	if err := json.Unmarshal(data, &fields); err != nil {
		return err
	}
	*s, err = list.TryMap(fields, func(f storedField) (types.Field, error) {
		kind, ok := types.KindNamed(f.Kind)
		if !ok {
			return types.Field{}, fmt.Errorf("the type %s is unknown", f.Kind)
		}
		t := types.Type{Kind: kind, Precision: f.Precision, Scale: f.Scale, Fields: f.Fields}
		return types.Field{Name: f.Name, Type: t}, nil
	})
	return err
}
