package debezium

import (
	"crypto/md5"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"

	"github.com/keel/keel/internal/function/jsontext"
)

// placeholder recognizes what Debezium sends for a large value that a change left as it was, and that the log lacks.
// It spells one text in whatever way the column's type allows.
type placeholder struct {
	text string
	// spellings are those of a column of text, bytes or hstore, and uuid the element of an array of UUIDs.
	spellings []string
	uuid      string
}

// The placeholders for PostGIS are points that no map has. Those of a geometry and a geography are their WKB.
const farPoint = -99999999

var farShapes = []string{"AQEAACDmEAAAAAAA/IPXl8EAAAD8g9eXwQ==", "AQEAACDmEAAADCHn/f9/ZkAYQs77/39WQA=="}

func newPlaceholder(text string) placeholder {
	raw, quoted := []byte(text), jsontext.AppendString(nil, text)
	id := md5.Sum(raw) // a UUID of version 3, with no namespace
	id[6], id[8] = id[6]&0x0f|0x30, id[8]&0x3f|0x80
	return placeholder{
		text: text,
		spellings: []string{
			text, base64.StdEncoding.EncodeToString(raw), base64.URLEncoding.EncodeToString(raw), hex.EncodeToString(raw),
			fmt.Sprintf("{%s:%s}", quoted, quoted),
		},
		uuid: fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:]),
	}
}

func (p *placeholder) matches(v jsontext.Value) bool {
	switch v.Kind() {
	case jsontext.String:
		return slices.Contains(p.spellings, v.Text())
	case jsontext.Array:
		if len(v) == 2 && v[1:].Kind() == jsontext.String {
			return p.matches(v[1:]) || v[1:].Text() == p.uuid
		}
		return p.isBytesOf(v)
	case jsontext.Object:
		x, y := member(v, "x"), member(v, "y")
		isPoint := x != nil && y != nil && isNumber(x) && isNumber(y)
		return textOf(v, p.text) == p.text || slices.Contains(farShapes, textOf(v, "wkb")) ||
			isPoint && x.Float() == farPoint && y.Float() == farPoint
	}
	return false
}

// isBytesOf reports whether an array has the bytes of the text as its numbers.
func (p *placeholder) isBytesOf(array jsontext.Value) bool {
	rest := p.text
	for _, item := range array.Items() {
		if rest == "" || item.Kind() != jsontext.Integer || item.Text() != strconv.Itoa(int(int8(rest[0]))) {
			return false
		}
		rest = rest[1:]
	}
	return rest == ""
}
