package cells

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/keel/keel/internal/io/internal/textfile"
	"github.com/keel/keel/types"
)

// MaxDepth is how deep JSON values may be nested.
const MaxDepth = 100

// ErrShort is for JSON that ends within a value.
var ErrShort = errors.New("the JSON value is not finished")

// JSON walks through a text. Unlike encoding/json it copies nothing, passes quickly over what is not wanted, and
// accepts the NaN and Infinity that Python and Spark write.
type JSON struct {
	Text  string
	At    int
	depth int
}

// Peek moves past spaces and returns the next byte, or 0 at the end.
func (j *JSON) Peek() byte {
	for ; j.At < len(j.Text); j.At++ {
		if c := j.Text[j.At]; c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return max(c, 1)
		}
	}
	return 0
}

// Unexpected returns the error for what comes next.
func (j *JSON) Unexpected(wanted string) error {
	if j.Peek() == 0 {
		return ErrShort
	}
	rest := j.Text[j.At:min(j.At+80, len(j.Text))]
	if end := strings.IndexAny(rest, "\r\n"); end >= 0 {
		rest = rest[:end]
	}
	return textfile.Malformed(j.At, "JSON needs %s before %s", wanted, textfile.Quote(rest))
}

// quoted moves past the string that comes next, and returns it with its quotes.
func (j *JSON) quoted() (raw string, escaped bool, err error) {
	text := j.Text
	for at := j.At + 1; at < len(text); at++ {
		switch c := text[at]; c {
		case '"':
			raw, j.At = text[j.At:at+1], at+1
			return raw, escaped, nil
		case '\\':
			escaped = true
			at++
		case '\n', '\r':
			return "", false, textfile.Malformed(j.At, "a JSON string is not closed on its line")
		}
	}
	return "", false, ErrShort
}

// String reads the string that comes next.
func (j *JSON) String() (text string, err error) {
	raw, escaped, err := j.quoted()
	if err != nil {
		return "", err
	}
	if !escaped {
		return raw[1 : len(raw)-1], nil
	}
	return unescape(raw, j.At-len(raw))
}

func unescape(raw string, at int) (text string, err error) {
	strict := make([]byte, 0, len(raw))
	for _, c := range []byte(raw) {
		if c < ' ' { // a tab, say, which strings without escapes may hold too
			strict = fmt.Appendf(strict, `\u%04x`, c)
		} else {
			strict = append(strict, c)
		}
	}
	if err := json.Unmarshal(strict, &text); err != nil {
		return "", textfile.Malformed(at, "%s is not a JSON string: %v", textfile.Quote(raw), err)
	}
	return text, nil
}

var inWords = func() (table [256]bool) {
	for _, c := range "0123456789+-.abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" {
		table[c] = true
	}
	return table
}()

// Word reads the number, true, false or null that comes next.
func (j *JSON) Word() (string, error) {
	end := j.At
	for end < len(j.Text) && inWords[j.Text[end]] {
		end++
	}
	word := j.Text[j.At:end]
	if !isJSONNumber(word) && word != "null" && word != "true" && word != "false" && !isNotFinite(word) {
		if end == len(j.Text) {
			return "", ErrShort
		}
		return "", j.Unexpected("a value")
	}
	j.At = end
	return word, nil
}

func isJSONNumber(word string) bool {
	digits, rest := digitsOf(strings.TrimPrefix(word, "-"))
	if digits == "" || digits[0] == '0' && len(digits) > 1 {
		return false
	}
	if rest != "" && rest[0] == '.' {
		digits, rest = digitsOf(rest[1:])
	}
	if digits != "" && len(rest) > 1 && rest[0]|0x20 == 'e' {
		if rest = rest[1:]; rest[0] == '+' || rest[0] == '-' {
			rest = rest[1:]
		}
		digits, rest = digitsOf(rest)
	}
	return digits != "" && rest == ""
}

// Each reads the object or array that comes next. For each part, it calls read, which must move past the value.
// An element's key is empty.
func (j *JSON) Each(read func(key string) error) (err error) {
	if j.depth == MaxDepth {
		return textfile.Malformed(j.At, "the value is nested more than %d deep, which is the limit", MaxDepth)
	}
	closer := j.Text[j.At] + 2 // in ASCII, each closing bracket is the second character after its opening one
	j.At++
	j.depth++
	for first := true; j.Peek() != closer; first = false {
		if !first {
			if j.Peek() != ',' {
				return j.Unexpected(fmt.Sprintf("a comma or %c", closer))
			}
			j.At++
		}
		key := ""
		if closer == '}' {
			if j.Peek() != '"' {
				return j.Unexpected("a name in double quotes")
			}
			if key, err = j.String(); err != nil {
				return err
			}
			if j.Peek() != ':' {
				return j.Unexpected("a colon")
			}
			j.At++
		}
		if err := read(key); err != nil {
			return err
		}
	}
	j.At++
	j.depth--
	return nil
}

// Skip moves past the value that comes next.
func (j *JSON) Skip() (err error) {
	switch j.Peek() {
	case '"':
		_, _, err = j.quoted()
	case '{', '[':
		err = j.Each(func(string) error { return j.Skip() })
	default:
		_, err = j.Word()
	}
	return err
}

// Decoder adds JSON values to columns.
type Decoder struct {
	JSON
	// Lenient makes null of an object or an array where the column holds something else, and the reverse.
	Lenient bool
	// SkipsUnknown passes over the fields that inference saw and left out.
	SkipsUnknown bool
	// Exact refuses a field that a struct has no place for.
	Exact bool
	// isPartial is set once an object has lacked a field of its struct.
	isPartial bool
}

// Decode adds the value that comes next. A column of strings takes any value, as its JSON.
func (d *Decoder) Decode(c *Column) (err error) {
	lead, kind := d.Peek(), c.Type.Kind
	start := d.At
	var text string
	switch {
	case kind == types.KindVariant:
		err = d.Skip()
		text = d.Text[start:d.At]
	case lead == '"' && !c.Type.IsNested():
		text, err = d.String()
		if c.style.Inferred && kind != types.KindString && !isNotFinite(text) {
			return d.misfit(c, start, err)
		}
	case lead == '{' && kind == types.KindStruct:
		return d.finish(c, d.Fields(c.Children, &c.names, c.Len(), c.style.Inferred))
	case lead == '{' && kind == types.KindMap:
		return d.finish(c, d.Each(func(key string) error {
			c.Children[0].Add(key)
			return d.Decode(c.Children[1])
		}))
	case lead == '[' && kind == types.KindArray:
		return d.finish(c, d.Each(func(string) error { return d.Decode(c.Children[0]) }))
	default:
		err = d.Skip()
		if text = d.Text[start:d.At]; text == "null" {
			c.AddNull()
			return nil
		}
		if c.Type.IsNested() || kind != types.KindString && (lead == '{' || lead == '[') {
			return d.misfit(c, start, err)
		}
	}
	c.Add(text)
	return err
}

func (d *Decoder) finish(c *Column, err error) error {
	if err == nil {
		c.AddNested()
		d.isPartial = d.isPartial || c.lastIsPartial
	}
	return err
}

func (d *Decoder) misfit(c *Column, start int, err error) error {
	if err != nil || d.Lenient {
		c.AddNull()
		return err
	}
	return textfile.Malformed(start, "%s", c.misfit(c.Name, "the JSON "+textfile.Quote(d.Text[start:d.At]), c.advice("")))
}

// Names finds columns by the keys of objects. The zero value is ready for use.
type Names struct {
	// Others are the names of fields that are known, and not wanted.
	Others []types.Field
	places map[string]int
	// recent holds the keys of the last object, since the next is likely to have the same.
	recent []placedKey
}

type placedKey struct {
	key   string
	place int
}

// Places of keys that are not columns.
const unwanted, unknown = -1, -2

// find prefers a name in the same case. Inference tells cases apart, so an inferred name matches in no other.
func (n *Names) find(columns []*Column, key string, position int, inferred bool) int {
	if position < len(n.recent) && n.recent[position].key == key {
		return n.recent[position].place
	}
	if n.places == nil {
		n.places = map[string]int{}
		spellings := []func(string) string{strings.ToLower, strings.Clone}
		if inferred {
			spellings = spellings[1:]
		}
		for _, spell := range spellings {
			for _, other := range n.Others {
				n.places[spell(other.Name)] = unwanted
			}
			for i, column := range columns {
				n.places[spell(column.Name)] = i
			}
		}
	}
	place, ok := n.places[key]
	if !ok {
		if place, ok = n.places[strings.ToLower(key)]; !ok || inferred {
			place = unknown
		}
	}
	if position == len(n.recent) {
		n.recent = append(n.recent, placedKey{strings.Clone(key), place})
	}
	return place
}

// Fields adds the members of the object that comes next to the columns, which have a number of rows. Of two members
// with one name, the later wins. If the columns were inferred, a member that is not among them is a mistake.
func (d *Decoder) Fields(columns []*Column, names *Names, rows int, inferred bool) error {
	position := -1
	return d.Each(func(key string) error {
		position++
		place := names.find(columns, key, position, inferred)
		if place == unknown && inferred && !d.SkipsUnknown {
			return textfile.Malformed(d.At, "the field %s is in none of the rows that were sampled. "+
				"Set the option inferSchema to all, or give a schema", textfile.Quote(key))
		}
		if place == unknown && d.Exact && names.Others == nil {
			return textfile.Malformed(d.At, "the field %s is not among those of its struct. "+
				"With the option exactValues set to false, it is left out", textfile.Quote(key))
		}
		if place < 0 {
			return d.Skip()
		}
		if columns[place].Len() > rows {
			columns[place].Truncate(rows)
		}
		return d.Decode(columns[place])
	})
}

// AddJSON fills a nested column from texts that are each a JSON value.
func (t *Table) AddJSON(c *Column, texts []string, nulls []bool) error {
	for row, text := range texts {
		if !nulls[row] && c.addJSON(text) {
			continue
		}
		c.Truncate(row)
		c.AddNull()
		if nulls[row] {
			continue
		}
		if err := t.refuse(row, c.Name, c.whyNot(text)); err != nil {
			return err
		}
	}
	return nil
}

// addJSON reports whether the column holds the value. To be exact, an object has just the fields of its struct.
func (c *Column) addJSON(text string) bool {
	d := Decoder{JSON: JSON{Text: text}, Exact: c.rules.Exact}
	return d.Decode(c) == nil && d.Peek() == 0 && !(d.Exact && d.isPartial)
}
