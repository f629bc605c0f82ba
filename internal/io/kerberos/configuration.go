package kerberos

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jcmturner/gokrb5/v8/config"

	"github.com/keel/keel/internal/base/lazy"
)

// configuration is krb5.conf.
type configuration struct {
	*config.Config
	defaultCache string
}

// split returns a principal's name, and its realm or else the default one.
func (c configuration) split(principal string) (name, realm string) {
	name, realm, _ = strings.Cut(principal, "@")
	return name, cmp.Or(realm, c.LibDefaults.DefaultRealm)
}

// loadConfiguration joins the files into one text, since the library follows no include and reads each section once.
func loadConfiguration() (configuration, error) {
	all := sections{}
	var missing error
	for _, path := range filepath.SplitList(cmp.Or(os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf")) {
		if err := all.read(path, 0); errors.Is(err, fs.ErrNotExist) {
			missing = err
		} else if err != nil {
			return configuration{}, err
		}
	}
	if len(all) == 0 && missing != nil {
		return configuration{}, errors.New(missing.Error()) // it must not pass for a missing table
	}
	// In MIT's library the first value of a key wins, and in this one the last. Only MIT's asks DNS by default.
	defaults := slices.Concat(all["[libdefaults]"], []string{"dns_lookup_kdc = true"})
	slices.Reverse(defaults)
	lines := slices.Concat([]string{"[libdefaults]"}, defaults, []string{"[realms]"}, all["[realms]"],
		[]string{"[domain_realm]"}, all["[domain_realm]"])
	parsed, err := config.NewFromString(strings.Join(lines, "\n"))
	if _, isOnlyOld := errors.AsType[config.UnsupportedDirective](err); err != nil && !isOnlyOld {
		return configuration{}, err
	}
	c := configuration{Config: parsed}
	for _, line := range defaults {
		if key, value, _ := strings.Cut(line, "="); strings.TrimSpace(key) == "default_ccache_name" {
			c.defaultCache = strings.TrimSpace(value)
		}
	}
	return c, nil
}

// sections holds the lines below each heading.
type sections map[string][]string

const deepestInclude = 16

var includedName = lazy.Regexp(`^([-\w]+|[^.].*\.conf)$`)

func (s sections) read(path string, depth int) error {
	if depth > deepestInclude {
		return fmt.Errorf("%s includes itself", path)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	heading := ""
	for line := range strings.Lines(string(content)) {
		line = strings.TrimSpace(line)
		switch word, rest, _ := strings.Cut(line, " "); {
		case line == "" || line[0] == '#' || line[0] == ';':
		case line[0] == '[':
			heading = line[:strings.Index(line, "]")+1]
		case word == "include":
			err = s.read(strings.TrimSpace(rest), depth+1)
		case word == "includedir":
			err = s.readFolder(strings.TrimSpace(rest), depth+1)
		case heading == "[libdefaults]" && strings.HasSuffix(line, "{"):
			heading = "{" // the defaults for one realm, which the library cannot parse
		case heading == "{" && line == "}":
			heading = "[libdefaults]"
		default:
			s[heading] = append(s[heading], line)
		}
		if err != nil {
			return fmt.Errorf("in %s: %v", path, err.Error())
		}
	}
	return nil
}

func (s sections) readFolder(folder string, depth int) error {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		if err == nil && includedName().MatchString(entry.Name()) {
			err = s.read(filepath.Join(folder, entry.Name()), depth)
		}
	}
	return err
}
