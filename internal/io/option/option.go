// Package option reads the options of a reader or a writer, which users give as text.
package option

import (
	"slices"
	"strconv"
	"strings"

	"github.com/keel/keel/internal/base/fault"
)

// Set holds options by their names in lower case. It remembers the first mistake, and which names were asked for.
type Set struct {
	values map[string]string
	asked  []string
	err    error
}

// NewSet takes options whose names are in lower case.
func NewSet(values map[string]string) *Set { return &Set{values: values} }

// Lookup returns the value of an option, which may have several names.
func (s *Set) Lookup(names ...string) (value string, ok bool) {
	s.asked = append(s.asked, names...)
	for _, name := range names {
		if value, ok = s.values[strings.ToLower(name)]; ok {
			break
		}
	}
	return value, ok
}

// Text returns an option as it was given.
func (s *Set) Text(name, otherwise string) string {
	if value, ok := s.Lookup(name); ok {
		return value
	}
	return otherwise
}

// Choice returns one of the choices, whatever case it was given in, or "" if the option is not set.
func (s *Set) Choice(name string, choices ...string) string {
	value, ok := s.Lookup(name)
	at := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, value) })
	if at >= 0 {
		return choices[at]
	}
	if ok {
		last := len(choices) - 1
		s.Refuse(name, strings.Join(choices[:last], ", ")+" or "+choices[last], value)
	}
	return ""
}

// Bool returns an option that is true or false.
func (s *Set) Bool(name string, otherwise bool) bool {
	if value := s.Choice(name, "true", "false"); value != "" {
		return value == "true"
	}
	return otherwise
}

// Count returns an option that is a whole number, and not negative.
func (s *Set) Count(name string, otherwise int) int {
	n, err := strconv.Atoi(s.Text(name, strconv.Itoa(otherwise)))
	if err != nil || n < 0 {
		s.Refuse(name, "a whole number", s.Text(name, ""))
		return otherwise
	}
	return n
}

// Char returns an option that is one ASCII character, or 0 if it is empty.
func (s *Set) Char(name string, otherwise byte) byte {
	value, ok := s.Lookup(name)
	switch {
	case !ok:
		return otherwise
	case value == "":
		return 0
	case len(value) > 1 || value == "\n" || value == "\r":
		s.Refuse(name, "one ASCII character", value)
	}
	return value[0]
}

// Refuse records that an option's value is not what it must be.
func (s *Set) Refuse(name, wanted, value string) {
	s.Fail(fault.New("INVALID_OPTIONS", "the option %s is %s, and not %q", name, wanted, value))
}

// Fail records a mistake, if err is one.
func (s *Set) Fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

// Err returns the first mistake.
func (s *Set) Err() error { return s.err }
