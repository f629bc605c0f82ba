package sparkschema

import (
	"testing"

	"github.com/keel/keel/types"
)

func TestRoundTripKeepsAll(t *testing.T) {
	const text = `{"type":"struct","fields":[{"name":"m","type":{"type":"map","keyType":"string","valueType":` +
		`{"type":"array","elementType":"decimal(9,2)","containsNull":false},"valueContainsNull":true},"nullable":false,` +
		`"metadata":{"comment":"a \"b\"","id":9007199254740993}},{"name":"u","type":` +
		`{"type":"udt","class":"Point","pyClass":null,"sqlType":"long"},"nullable":true,"metadata":{}}]}`
	schema, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	schema.Clone().Fields[0].Note(CommentKey, "changed")
	if got := schema.JSON(); got != text {
		t.Errorf("got  %s\nwant %s", got, text)
	}
	if got := schema.Fields[0].Noted(CommentKey); got != `a "b"` {
		t.Errorf("the comment is %q", got)
	}
}

func TestOf(t *testing.T) {
	const want = `{"type":"map","keyType":"integer","valueType":` +
		`{"type":"array","elementType":"timestamp_ntz","containsNull":true},"valueContainsNull":true}`
	if got := Of(types.Map(types.Int, types.Array(types.TimestampNTZ))).JSON(); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestTypesWithoutTheirPartsAreRefused(t *testing.T) {
	for _, text := range []string{
		`"array"`, `{"type":"map","keyType":"long"}`, `{"type":"struct","fields":[{"name":"a"}]}`, `[]`, ``,
	} {
		if _, err := Parse(text); err == nil {
			t.Errorf("%s was accepted", text)
		}
	}
}
