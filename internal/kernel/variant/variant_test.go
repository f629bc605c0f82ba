package variant_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/keel/keel/internal/kernel/textconv"
	"github.com/keel/keel/internal/kernel/variant"
)

const (
	noKeys = "\x01\x00\x00"
	keysBA = "\x01\x02\x00\x01\x02ba"
)

// samples are encoded by the format's rules. Those without JSON are damaged.
var samples = []struct{ name, metadata, value, json string }{
	{"null", noKeys, "\x00", "null"},
	{"int16", noKeys, "\x10\xfe\xff", "-2"},
	{"decimal4", noKeys, "\x20\x02\x96\x00\x00\x00", "1.5"},
	{"decimal16", noKeys, "\x28\x01" + strings.Repeat("\xff", 16), "-0.1"},
	{"time", noKeys, "\x44\x41\x42\x0f\x00\x00\x00\x00\x00", `"00:00:01.000001"`},
	{"nanoseconds", noKeys, "\x4c" + strings.Repeat("\xff", 8), `"1969-12-31 23:59:59.999999"`},
	{"uuid", noKeys, "\x50" + strings.Repeat("\x01\xab", 8), `"01ab01ab-01ab-01ab-01ab-01ab01ab01ab"`},
	{"long string", noKeys, "\x40\x01\x00\x00\x00x", `"x"`},
	{"values out of order", keysBA, "\x02\x02\x01\x00\x01\x00\x03\x04\x05x", `{"a":"x","b":true}`},
	{"large array, wide offsets", noKeys, "\x17\x01\x00\x00\x00\x00\x00\x01\x00\x08", "[false]"},
	{"wide metadata", "\x41\x01\x00\x00\x00\x01\x00k", "\x02\x01\x00\x00\x01\x00", `{"k":null}`},
	{"no metadata", "", "\x00", ""},
	{"another version", "\x02\x00\x00", "\x00", ""},
	{"too many keys", "\xc1\xff\xff\xff\xff\x00", "\x00", ""},
	{"keys out of order", "\x01\x02\x00\x02\x01ba", "\x00", ""},
	{"no value", noKeys, "", ""},
	{"unknown type", noKeys, "\xfc", ""},
	{"cut string", noKeys, "\x40\xff\xff\xff\xffx", ""},
	{"scale of 39", noKeys, "\x20\x27\x01\x00\x00\x00", ""},
	{"unknown key", keysBA, "\x02\x01\x02\x00\x01\x00", ""},
	{"too many elements", noKeys, "\x13\xff\xff\xff\xff\x00", ""},
	{"elements that share bytes", noKeys, "\x03\x02\x00\x00\x01\x00", ""},
}

func spell(held []byte) string {
	return string(textconv.AppendVariant(nil, variant.Of(string(held)), time.UTC))
}

func TestValuesAreReadOrRefused(t *testing.T) {
	for _, s := range samples {
		held, err := variant.Join(nil, s.metadata, s.value)
		if (err != nil) != (s.json == "") {
			t.Errorf("%s: the error is %v", s.name, err)
		} else if err == nil && spell(held) != s.json {
			t.Errorf("%s is %s, want %s", s.name, spell(held), s.json)
		}
	}
}

func TestNestingHasALimit(t *testing.T) {
	value := "\x00"
	for depth := 1; depth <= variant.MaxDepth+1; depth++ {
		value = "\x07\x01\x00\x00" + string([]byte{byte(len(value)), byte(len(value) >> 8)}) + value
		if _, err := variant.Join(nil, noKeys, value); (err != nil) != (depth > variant.MaxDepth) {
			t.Fatalf("at the depth %d, the error is %v", depth, err)
		}
	}
}

// FuzzJoin checks that all that passes for a variant can be spelled and copied.
func FuzzJoin(f *testing.F) {
	for _, s := range samples {
		f.Add(s.metadata, s.value)
	}
	f.Fuzz(func(t *testing.T, metadata, value string) {
		held, err := variant.Join(nil, metadata, value)
		if err != nil {
			return
		}
		text := spell(held)
		if !json.Valid([]byte(text)) {
			t.Fatalf("%s is not JSON", text)
		}
		var b variant.Builder
		b.Copy(variant.Of(string(held)))
		copied, err := b.Finish(nil)
		if variant.IsDuplicateKey(err) {
			return
		}
		metadata, value = variant.Split(string(copied))
		// The copy's keys are sorted, so only the length of its text is the same.
		if _, err = variant.Join(nil, metadata, value); err != nil || len(spell(copied)) != len(text) {
			t.Fatalf("the copy of %s is %q, with the error %v", text, copied, err)
		}
	})
}
