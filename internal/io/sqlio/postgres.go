package sqlio

import (
	"cmp"
	"context"
	"database/sql"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/io/option"
)

var (
	// ownOptions may also be parameters of a PostgreSQL URL, which the driver then does not see.
	ownOptions = []string{
		"table", "dbtable", "query", "partitioncolumn", "lowerbound", "upperbound", "numpartitions", "batchsize",
	}

	// driverNames has the driver's name for each property of PostgreSQL's JDBC driver that it honours. As in Spark,
	// a property is a parameter of the URL or an option.
	driverNames = map[string]string{
		"applicationname": "application_name", "channelbinding": "channel_binding", "connecttimeout": "connect_timeout",
		"currentschema": "search_path", "options": "options", "password": "password", "ssl": "ssl", "sslcert": "sslcert",
		"sslfactory": "sslfactory", "sslkey": "sslkey", "sslmode": "sslmode", "sslnegotiation": "sslnegotiation",
		"sslpassword": "sslpassword", "sslrootcert": "sslrootcert", "targetservertype": "target_session_attrs",
		"user": "user",
	}

	// jdbcTuning has the properties that change neither the rows nor what is safe. Any other parameter goes to the server
	// as a setting, and it refuses those that it does not know.
	jdbcTuning = strings.Fields(`
		adaptivefetch assumeminserverversion autosave binarytransfer cancelsignaltimeout defaultrowfetchsize
		hostrecheckseconds loadbalancehosts loggerfile loggerlevel logintimeout logunclosedconnections preferquerymode
		preparedstatementcachequeries preparedstatementcachesizemib preparethreshold readonly readonlymode
		receivebuffersize rewritebatchedinserts sendbuffersize sockettimeout stringtype tcpkeepalive tcpnodelay`)

	serverTypes = map[string]string{
		"master": "primary", "secondary": "standby", "slave": "standby",
		"preferSecondary": "prefer-standby", "preferSlave": "prefer-standby",
	}
)

// usePostgres makes the address one for the driver, and moves its parameters that are Keel's own into the options.
func (s *server) usePostgres(set *option.Set, options map[string]string) error {
	scheme, rest, _ := strings.Cut(s.address, "://")
	u, err := url.Parse("postgres://" + rest)
	var given url.Values
	if err == nil {
		given, err = url.ParseQuery(u.RawQuery)
	}
	// An @ in any of these is the end of a password that was cut in two, and whose first half would pass for a port.
	if err != nil || u.Fragment != "" || strings.Contains(u.Path+strings.Join(slices.Collect(maps.Keys(given)), ""), "@") {
		return fault.New("INVALID_OPTIONS",
			"the URL is not of the form postgres://user:password@host:port/database?table=name. "+
				"Characters such as / ? # and ; are percent-encoded in it")
	}
	parameters := url.Values{}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		lower := strings.ToLower(key)
		name := cmp.Or(driverNames[lower], key)
		switch {
		case len(slices.Compact(slices.Concat(given[key], parameters[name]))) > 1:
			return fault.New("INVALID_OPTIONS", "the URL gives %s more than one value", name)
		case slices.Contains(ownOptions, lower):
			options[lower] = cmp.Or(options[lower], given.Get(key))
		case !slices.Contains(jdbcTuning, lower):
			parameters.Set(name, given.Get(key))
		}
	}
	for property, name := range driverNames {
		if value := set.Text(property, ""); value != "" {
			parameters.Set(name, value)
		}
	}
	set.Lookup(jdbcTuning...)
	if kind, ok := serverTypes[parameters.Get("target_session_attrs")]; ok {
		parameters.Set("target_session_attrs", kind)
	}
	if err := chooseSSLMode(parameters, strings.HasPrefix(strings.ToLower(scheme), "jdbc:")); err != nil {
		return err
	}
	inURL, _ := u.User.Password()
	s.secrets = []string{inURL, given.Get("password"), parameters.Get("password"), parameters.Get("sslpassword")}
	u.RawQuery = strings.ReplaceAll(parameters.Encode(), "+", "%20")
	s.address = u.String()
	s.place = "postgres://" + u.Host + u.EscapedPath()
	if s.driver == "" || s.driver == "org.postgresql.Driver" {
		s.driver = "pgx"
	}
	return nil
}

// chooseSSLMode replaces ssl and sslfactory. To JDBC, ssl=true asks for a verified server, and to libpq only for
// encryption.
func chooseSSLMode(parameters url.Values, isJDBC bool) error {
	ssl, factory := strings.ToLower(parameters.Get("ssl")), parameters.Get("sslfactory")
	trustsAnyone := factory == "org.postgresql.ssl.NonValidatingFactory"
	switch {
	case factory != "" && !trustsAnyone && factory != "org.postgresql.ssl.LibPQFactory":
		return fault.Unsupported("the sslfactory %s: name the certificates with sslrootcert, sslcert and sslkey", factory)
	case ssl != "" && ssl != "true" && ssl != "false":
		return fault.New("INVALID_OPTIONS", "ssl is true or false, and not %q", ssl)
	case !parameters.Has("ssl") || ssl == "false" || parameters.Has("sslmode"):
	case isJDBC && !trustsAnyone:
		parameters.Set("sslmode", "verify-full")
	default:
		parameters.Set("sslmode", "require")
	}
	parameters.Del("ssl")
	parameters.Del("sslfactory")
	return nil
}

func (s *server) isPostgres() bool {
	return strings.HasPrefix(s.driver, "pgx") || s.driver == "postgres"
}

// pinTextForms keeps the settings of a database or a role from changing the values that arrive as text. They are not
// parameters of the connection, since a pooler refuses those.
func pinTextForms(ctx context.Context, tx *sql.Tx) error {
	_, err := tx.ExecContext(ctx,
		"SET LOCAL client_encoding = 'UTF8'; SET LOCAL DateStyle = 'ISO'; SET LOCAL extra_float_digits = 2")
	return err
}

// holdsUnicode reports whether any text can be sent to the database. In another encoding, a foreign letter is an error.
func (s *server) holdsUnicode(ctx context.Context) (holds bool, _ error) {
	if !s.isPostgres() {
		return true, nil
	}
	err := s.query(ctx, "SELECT 1 WHERE current_setting('server_encoding') = 'UTF8'", nil, func(rows *sql.Rows) error {
		holds = rows.Next()
		return nil
	})
	return holds, err
}
