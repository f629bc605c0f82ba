package hdfsstore

import (
	"cmp"
	"io/fs"
	"strconv"
	"strings"
	"time"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/io/kerberos"
)

const classConfiguration = "INVALID_CONF_VALUE"

// properties are Hadoop's configuration.
type properties map[string]string

func (conf properties) list(key string) []string {
	return strings.Fields(strings.ReplaceAll(conf[key], ",", " "))
}

// parser reads properties, and keeps the first error.
type parser struct {
	conf properties
	err  error
}

func (p *parser) refuse(key, wanted string) {
	p.err = cmp.Or[error](p.err,
		fault.New(classConfiguration, "Hadoop's property %s cannot be %q: it must be %s", key, p.conf[key], wanted))
}

func (p *parser) flag(key string) bool {
	value := strings.ToLower(cmp.Or(p.conf[key], "false"))
	if value != "true" && value != "false" {
		p.refuse(key, "true or false")
	}
	return value == "true"
}

// number reads a whole number, which may end in a binary unit as in 128m. One that is missing or 0 is the fallback.
func (p *parser) number(key string, fallback int64) int64 {
	text := strings.ToLower(cmp.Or(p.conf[key], "0"))
	unit := strings.IndexByte("kmgt", text[len(text)-1]) + 1
	if unit > 0 {
		text = text[:len(text)-1]
	}
	n, err := strconv.ParseUint(text, 10, 63-10*unit)
	if err != nil {
		p.refuse(key, "a whole number that is not negative")
	}
	return cmp.Or(int64(n)<<(10*unit), fallback)
}

func (p *parser) millis(key string, fallback time.Duration) time.Duration {
	return time.Duration(p.number(key, fallback.Milliseconds())) * time.Millisecond
}

func (p *parser) umask(key string) fs.FileMode {
	mask, err := strconv.ParseUint(cmp.Or(p.conf[key], "022"), 8, 9)
	if err != nil {
		p.refuse(key, "an octal number such as 022")
	}
	return fs.FileMode(mask)
}

func (p *parser) qualities(key string) kerberos.Quality {
	set, err := kerberos.Qualities(p.conf[key])
	if err != nil {
		p.refuse(key, "authentication, integrity or privacy, or a list of them")
	}
	return set
}
