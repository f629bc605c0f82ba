package avro

import "testing"

// FuzzDatum reads a datum of one schema as another. With no engine around it, it runs far more often than FuzzAvro.
func FuzzDatum(f *testing.F) {
	const list = `{"type": "record", "name": "r", "fields": [{"name": "a", "type": ["int", "string"], "default": 1},
		{"name": "m", "type": {"type": "map", "values": {"type": "array", "items": ["null", "r"]}}}]}`
	const scalars = `{"type": "record", "name": "r", "fields": [
		{"name": "a", "type": {"type": "long", "logicalType": "timestamp-millis"}, "default": null},
		{"name": "d", "type": {"type": "fixed", "name": "f", "size": 1, "logicalType": "decimal", "precision": 2},
			"default": "a"},
		{"name": "e", "type": {"type": "enum", "name": "e", "symbols": ["A"], "default": "A"}, "aliases": ["m"]}]}`
	f.Add(list, list, "\x00\x02\x02\x02k\x02\x00\x00\x00")
	f.Add(scalars, scalars, "\x02\x05\x00")
	f.Add(list, scalars, "\x00\x02\x00")
	f.Fuzz(func(t *testing.T, written, wanted, datum string) {
		writer, err := Parse(written)
		if err != nil {
			return
		}
		reader, err := Parse(wanted)
		if err != nil {
			reader = writer
		}
		decoder, err := NewDecoder(writer, reader, nil, Options{Recursion: 2}, nil)
		if err != nil {
			return
		}
		if _, err := decoder.Decode(datum); err != nil {
			decoder.VoidLast()
		}
		if rows := decoder.Vector(); rows.Len != 1 {
			t.Fatalf("one datum gave %d rows", rows.Len)
		}
	})
}
