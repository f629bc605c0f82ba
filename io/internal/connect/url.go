package connect

import (
	"errors"
	"net/url"
	"strings"
)

// URL is SCHEME://[USER:PASSWORD@]HOSTS/PATH[?OPTIONS], where a comma parts the hosts.
type URL struct {
	User, Password, Hosts string
	Path                  []string
}

// ParseURL adds a URL's parameters to the options. An empty location gives an empty URL.
func ParseURL(location string, options *Options) (URL, error) {
	if location == "" {
		return URL{}, nil
	}
	// No message shows the URL, which may hold a password.
	errMalformed := errors.New("the location is no URL of the form SCHEME://HOST:PORT/NAME. " +
		"Write special characters, also those of a password, as %XX")
	_, rest, isURL := strings.Cut(location, "://")
	end := strings.IndexAny(rest+"/", "/?#")
	start := strings.LastIndexByte(rest[:end], '@') + 1
	// Package url takes only one host.
	parsed, err := url.Parse("scheme://" + rest[:start] + "host" + rest[end:])
	if !isURL || err != nil || strings.ContainsAny(rest[end:], "#@") {
		return URL{}, errMalformed
	}
	parameters, err := url.ParseQuery(parsed.RawQuery)
	if err != nil {
		return URL{}, errMalformed
	}
	for name, values := range parameters {
		for _, value := range values {
			options.Add(name, value)
		}
	}
	u := URL{User: parsed.User.Username(), Hosts: rest[start:end]}
	u.Password, _ = parsed.User.Password()
	u.Path = strings.FieldsFunc(parsed.Path, func(r rune) bool { return r == '/' })
	return u, nil
}
