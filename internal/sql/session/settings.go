package session

import (
	"maps"
	"slices"
	"strings"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/settings"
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

// storedSettings is what a view or a function keeps of the job's settings, besides the zone.
func storedSettings(job *exec.Job) map[string]string {
	changed := job.Settings.Changed()
	delete(changed, settings.ZoneKey)
	return changed
}

// madeUnder returns the settings of a stored view or function. One that names no zone has the session's.
func (c command) madeUnder(zone string, stored map[string]string) (*settings.Semantics, error) {
	semantics, err := settings.SemanticsOf(stored)
	if err != nil {
		return nil, err
	}
	semantics.IsStored = true
	if semantics.Zone, err = calendar.ParseZone(zone); err != nil {
		semantics.Zone = c.job.Settings.Zone
	}
	return semantics, nil
}
