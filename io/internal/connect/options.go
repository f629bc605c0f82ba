// Package connect holds what Keel's own connectors share: their URLs, options, TLS and retries.
package connect

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Options hands out options by their names, in any case, and remembers the first mistake and what nobody asked for.
type Options struct {
	left map[string]string
	err  error
}

// NewOptions takes options whose names are in lower case.
func NewOptions(given map[string]string) *Options {
	o := &Options{left: map[string]string{}}
	maps.Copy(o.left, given)
	return o
}

// Add gives an option that a URL implies, unless its value is empty. Another value for it is a mistake.
func (o *Options) Add(name, value string) {
	key := strings.ToLower(name)
	if given, ok := o.left[key]; ok && value != "" && given != value {
		o.Fail("the URL and the option %s disagree", name)
	} else if value != "" {
		o.left[key] = value
	}
}

// Text returns an option, or "" if it was not given.
func (o *Options) Text(name string) string {
	key := strings.ToLower(name)
	defer delete(o.left, key)
	return o.left[key]
}

// Choice returns one of the choices as it is spelled there, and the first if the option was not given.
func (o *Options) Choice(name string, choices ...string) string {
	text := cmp.Or(strings.TrimSpace(o.Text(name)), choices[0])
	at := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, text) })
	if at < 0 {
		o.Fail("the option %s takes %s, and not %q", name, strings.Join(choices, ", "), text)
	}
	return choices[max(at, 0)]
}

// Bool returns an option that is true or false.
func (o *Options) Bool(name string, otherwise bool) bool {
	return o.Choice(name, strconv.FormatBool(otherwise), strconv.FormatBool(!otherwise)) == "true"
}

// Count returns an option that is a positive number of up to 31 bits.
func (o *Options) Count(name string, otherwise int) int {
	text := strings.TrimSpace(o.Text(name))
	if text == "" {
		return otherwise
	}
	n, err := strconv.ParseInt(text, 10, 32)
	if err != nil || n <= 0 {
		o.Fail("the option %s takes a positive number, and not %q", name, text)
		return otherwise
	}
	return int(n)
}

// Has reports whether an option was given, even as "", and has not been asked for.
func (o *Options) Has(name string) bool {
	_, ok := o.left[strings.ToLower(name)]
	return ok
}

// Pass accepts options that cannot change the rows. A name that ends in a dot stands for all that start with it.
func (o *Options) Pass(names ...string) {
	for _, name := range names {
		name = strings.ToLower(name)
		maps.DeleteFunc(o.left, func(key, _ string) bool {
			return key == name || strings.HasSuffix(name, ".") && strings.HasPrefix(key, name)
		})
	}
}

// Fail notes a mistake.
func (o *Options) Fail(format string, args ...any) {
	o.err = cmp.Or(o.err, fmt.Errorf(format, args...))
}

// Finish returns the first mistake, or refuses an option that nobody asked for.
func (o *Options) Finish() error {
	if o.err == nil && len(o.left) > 0 {
		return fmt.Errorf("the option %s is not supported", slices.Min(slices.Collect(maps.Keys(o.left))))
	}
	return o.err
}

// List cuts a text at its commas, and leaves out what is blank.
func List(text string) (items []string) {
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}
