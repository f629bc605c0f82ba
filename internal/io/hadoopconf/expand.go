package hadoopconf

import (
	"os"
	"os/user"
	"strings"

	"github.com/keel/keel/internal/base/lazy"
)

// mostSubstitutions is Hadoop's limit for one value. It ends a cycle.
const mostSubstitutions = 20

var variable = lazy.Regexp(`\$\{([^}$ ]+)\}`)

// expanded replaces each ${name} in the values. As in Hadoop, one that has no value stays, and ends the replacing.
func expanded(raw map[string]string) map[string]string {
	all := make(map[string]string, len(raw))
	for name, value := range raw {
		for range mostSubstitutions {
			at := variable().FindStringSubmatchIndex(value)
			if at == nil {
				break
			}
			replacement, ok := lookUp(raw, value[at[2]:at[3]])
			if !ok {
				break
			}
			value = value[:at[0]] + replacement + value[at[1]:]
		}
		all[name] = value
	}
	return all
}

// lookUp knows the properties, the environment, and the Java system properties that configurations use.
func lookUp(raw map[string]string, name string) (string, bool) {
	if name, ok := strings.CutPrefix(name, "env."); ok {
		return fromEnvironment(name)
	}
	if value, ok := raw[name]; ok {
		return value, true
	}
	switch name {
	case "user.name":
		if current, err := user.Current(); err == nil {
			return current.Username, true
		}
	case "user.home":
		return os.LookupEnv("HOME")
	}
	return "", false
}

// fromEnvironment reads NAME, NAME:-default for one that is unset or empty, and NAME-default for one that is unset.
func fromEnvironment(text string) (string, bool) {
	name, fallback, hasFallback := strings.Cut(text, "-")
	name, emptyIsUnset := strings.CutSuffix(name, ":")
	if value, ok := os.LookupEnv(name); ok && (value != "" || !emptyIsUnset) {
		return value, true
	}
	return fallback, hasFallback
}
