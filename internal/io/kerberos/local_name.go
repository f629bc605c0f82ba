package kerberos

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/lazy"
)

// LocalName logs in, and returns the user's short name under the rules of hadoop.security.auth_to_local.
func LocalName(o Options, rules string) (string, error) {
	user, err := Login(o)
	if err != nil {
		return "", err
	}
	defer user.Destroy()
	parts := append([]string{user.Credentials.Domain()}, user.Credentials.CName().NameString...)
	return localName(parts, user.Config.LibDefaults.DefaultRealm, rules)
}

var (
	// A rule is DEFAULT, or such as RULE:[2:$1@$0](nn@.*)s/.*/hdfs/ with an optional g and /L.
	rule      = lazy.Regexp(`^(?:DEFAULT|RULE:\[(\d+):([^]]*)](?:\(([^)]*)\))?(s/([^/]*)/([^/]*)/(g)?)?)/?(L)?`)
	reference = lazy.Regexp(`\$(\d+)`)
)

// localName takes a principal as its realm and then its components, which a rule calls $0, $1 and so on.
func localName(parts []string, defaultRealm, rules string) (string, error) {
	if strings.TrimSpace(rules) == "" {
		rules = "DEFAULT"
	}
	for rules = strings.TrimSpace(rules); rules != ""; {
		found := rule().FindStringSubmatch(rules)
		if found == nil {
			return "", fault.New(ClassFailed, "hadoop.security.auth_to_local has the malformed rule %.40q", rules)
		}
		if strings.HasPrefix(rules, "DEFAULT") && parts[0] == defaultRealm {
			return parts[1], nil
		}
		if name, applies, err := applyRule(found, parts); applies || err != nil {
			return name, err
		}
		rules = strings.TrimSpace(rules[len(found[0]):])
	}
	return "", fault.New(ClassFailed, "no rule of hadoop.security.auth_to_local gives %s@%s a name",
		strings.Join(parts[1:], "/"), parts[0])
}

func applyRule(found, parts []string) (name string, applies bool, err error) {
	count, format, filter, from, to := found[1], found[2], found[3], found[5], found[6]
	if count != strconv.Itoa(len(parts)-1) {
		return "", false, nil
	}
	name = reference().ReplaceAllStringFunc(format, func(number string) string {
		if i, _ := strconv.Atoi(number[1:]); i < len(parts) {
			return parts[i]
		}
		return number
	})
	matches, filterErr := regexp.MatchString("^(?:"+filter+")$", name)
	pattern, patternErr := regexp.Compile(from)
	if filterErr != nil || patternErr != nil {
		return "", false, fault.Unsupported("a regular expression in the rule %s of hadoop.security.auth_to_local", found[0])
	}
	if filter != "" && !matches {
		return "", false, nil
	}
	to = reference().ReplaceAllString(to, "$${$1}")
	at := pattern.FindStringSubmatchIndex(name)
	if found[7] != "" {
		name = pattern.ReplaceAllString(name, to)
	} else if at != nil && found[4] != "" {
		name = name[:at[0]] + string(pattern.ExpandString(nil, to, name, at)) + name[at[1]:]
	}
	if found[8] != "" {
		name = strings.ToLower(name)
	}
	return name, true, nil
}
