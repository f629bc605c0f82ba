package connect

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"

	"google.golang.org/grpc/metadata"
)

// address is what an sc:// URL says.
type address struct {
	host, user string
	secure     bool
	// headers go with each call, and hold the token.
	headers metadata.MD
}

const defaultPort = "15002"

// parseAddress reads sc://HOST[:PORT][/;NAME=VALUE…]. Its errors quote none of the values, which may be secrets.
func parseAddress(text string) (a address, _ error) {
	place, parameters, _ := strings.Cut(text, ";")
	u, err := url.Parse(place)
	if err != nil || u.Scheme != "sc" || u.Hostname() == "" || u.User != nil ||
		strings.Trim(u.Path, "/")+u.RawQuery != "" {
		return a, errors.New("the address of a cluster is sc://HOST:PORT, which /;use_ssl=true;token=TOKEN may follow")
	}
	a = address{host: net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), defaultPort)), user: "keel", headers: metadata.MD{}}
	token := os.Getenv("SPARK_CONNECT_AUTHENTICATE_TOKEN")
	for parameter := range strings.FieldsFuncSeq(parameters, func(r rune) bool { return r == ';' }) {
		name, escaped, ok := strings.Cut(parameter, "=")
		value, err := url.PathUnescape(escaped)
		if !ok || err != nil {
			return a, errors.New("each parameter in the address of a cluster is NAME=VALUE, with the value percent-encoded")
		}
		switch name = strings.ToLower(name); name {
		case "use_ssl":
			if a.secure, err = strconv.ParseBool(value); err != nil {
				return a, errors.New("use_ssl, in the address of a cluster, is true or false")
			}
		case "token":
			token = value
		case "user_id":
			a.user = value
		case "user_agent", "session_id":
		default:
			a.headers.Set(name, value)
		}
	}
	if token != "" {
		// As with Spark's own client, a token travels in plain text only within the machine.
		a.secure = a.secure || u.Hostname() != "localhost"
		a.headers.Set("authorization", "Bearer "+token)
	}
	return a, nil
}
