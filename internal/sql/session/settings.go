package session

import (
	"maps"
	"slices"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/types"
)

func (c command) set(s parser.Set) error {
	if _, isVariable := c.variable(strings.Split(s.Key, ".")); isVariable {
		return fault.New("UNSUPPORTED_FEATURE.SET_VARIABLE_USING_SET", "%s is a variable: write SET VAR %[1]s = …", s.Key)
	}
	return c.session.host.Set(s.Key, *s.Value)
}

func (c command) reset(s parser.Reset) error {
	if s.Key == "" {
		return c.session.host.Reset()
	}
	return c.session.host.Reset(s.Key)
}

func (c command) showSettings(s parser.Set) (Result, error) {
	all := c.session.host.Settings()
	if s.Key != "" {
		value, err := c.session.host.Get(s.Key)
		if err != nil && strings.HasPrefix(strings.ToLower(s.Key), "keel.") {
			return Result{}, err
		} else if err != nil {
			value = "<undefined>"
		}
		all = map[string]string{s.Key: value}
	}
	return stringsResult(sortedPairs(withoutSecrets(all)), "key", "value"), nil
}

func sortedPairs(m map[string]string) (rows [][]types.Value) {
	for _, key := range slices.Sorted(maps.Keys(m)) {
		rows = append(rows, texts(key, m[key]))
	}
	return rows
}
