// Package sqlio reads and writes the tables of a database through database/sql, as Spark's JDBC source does. Programs
// use it through a frame, and import a driver themselves.
package sqlio

import (
	"context"
	"database/sql"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/io/option"
)

// Format is the name of this source among formats.
const Format = "jdbc"

var postgresURL = regexp.MustCompile(`(?i)^(jdbc:)?postgres(ql)?://`)

// Serves reports whether a format and its paths name a database.
func Serves(format string, paths []string) bool {
	return strings.EqualFold(format, Format) || len(paths) == 1 && postgresURL.MatchString(paths[0])
}

// server says how to reach a database.
type server struct {
	driver, address string
	// place names the database in plans and errors, and secrets must be in neither.
	place   string
	secrets []string
}

// newServer also returns the options, with those of the URL.
func newServer(paths []string, given map[string]string) (*server, *option.Set, error) {
	options := map[string]string{}
	maps.Copy(options, given)
	set := option.NewSet(options)
	s := &server{driver: set.Text("driver", ""), address: set.Text("url", strings.Join(paths, ""))}
	if s.address == "" || len(paths) > 1 || Serves("", paths) && paths[0] != s.address {
		return nil, nil, fault.New("INVALID_OPTIONS", "a database needs one URL, as the path or as the option url")
	}
	user, password := set.Text("user", ""), set.Text("password", "")
	switch {
	case postgresURL.MatchString(s.address):
		if err := s.usePostgres(set, options); err != nil {
			return nil, nil, err
		}
	case s.driver == "" || user+password != "":
		return nil, nil, fault.New("INVALID_OPTIONS", "a URL that does not start with postgres:// goes as it is, "+
			"with its user and password, to the database/sql driver that the option driver names")
	default:
		s.place = s.driver
	}
	s.secrets = append(s.secrets, s.address)
	for _, match := range passwordInAddress.FindAllStringSubmatch(s.address, -1) {
		s.secrets = append(s.secrets, match[1], match[2])
	}
	if !slices.Contains(sql.Drivers(), s.driver) {
		return nil, nil, fault.Unsupported("the database driver %q in this program, which must import it. "+
			"PostgreSQL's is github.com/jackc/pgx/v5/stdlib", s.driver)
	}
	return s, set, nil
}

var passwordInAddress = regexp.MustCompile(`(?i)^(?:\w+://)?[^:]*:(.*)@|(?:password|pwd)=([^;& ]*)`)

// query has use read the rows of a statement, over a connection of its own.
func (s *server) query(ctx context.Context, text string, args []any, use func(*sql.Rows) error) error {
	db, err := sql.Open(s.driver, s.address)
	if err != nil {
		return err
	}
	defer db.Close()
	// Other drivers may refuse a transaction that is read-only. It is never committed in any case.
	tx, err := db.BeginTx(ctx, &sql.TxOptions{ReadOnly: s.isPostgres()})
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // nothing was changed
	if s.isPostgres() {
		if err := pinTextForms(ctx, tx); err != nil {
			return err
		}
	}
	// Closing rows that were not all read would fetch the rest, unless the statement is cancelled first.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	rows, err := tx.QueryContext(ctx, text, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	if err := use(rows); err != nil {
		cancel()
		return err
	}
	return rows.Err()
}

// explain does not wrap a driver's error, since that may hold the address.
func (s *server) explain(ctx context.Context, what string, err error) error {
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	return fault.New("FAILED_JDBC", "cannot read %s: %s", what, s.hide(err))
}

// hide returns an error's text without the server's secrets.
func (s *server) hide(err error) string {
	message := fault.HidePasswords(strings.ReplaceAll(err.Error(), s.address, s.place))
	for _, secret := range s.secrets {
		if secret != "" {
			message = strings.ReplaceAll(message, secret, "***")
		}
	}
	return message
}
