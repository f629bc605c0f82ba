// Package sqldriver runs Spark SQL on a Keel engine through [database/sql].
//
//	db, err := sql.Open("keel", "keel.memory=2g&keel.threads=4") // an engine of its own
//	db := sql.OpenDB(sqldriver.NewConnector(engine))             // the caller's engine
//
// All connections of a DB share one engine, and so its settings, temporary views and current database. There are no
// transactions: each statement commits by itself. docs/databases.md lists the types of parameters and columns.
package sqldriver

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"maps"
	"net/url"
	"slices"

	"github.com/keel/keel/frame"
	"github.com/keel/keel/internal/base/lazy"
)

// Registering on import is the convention of database/sql.
func init() { sql.Register("keel", Driver{}) }

// Driver is registered as "keel". Its data source name holds the engine's settings as a URL's query does, as in
// "keel.memory=2g&keel.threads=4", and may be empty.
type Driver struct{}

// OpenConnector starts an engine, which closes with the DB.
func (Driver) OpenConnector(name string) (driver.Connector, error) {
	engine, err := startEngine(name)
	if err != nil {
		return nil, err
	}
	return owningConnector{connector{engine}}, nil
}

// Open returns a connection with an engine of its own. [sql.Open] does not use it.
func (Driver) Open(name string) (driver.Conn, error) {
	engine, err := startEngine(name)
	if err != nil {
		return nil, err
	}
	return &conn{engine: engine, ownsEngine: true}, nil
}

// An engine takes a key with no dot for a script's variable, so "memory=2g" would set no limit and say nothing.
var settingKey = lazy.Regexp(`^[\w-]+(\.[\w-]+)+$`)

func startEngine(name string) (*frame.Engine, error) {
	// It does not quote the name, which may be another database's, with a password.
	malformed := &frame.Error{
		Class:   "INVALID_OPTIONS",
		Message: "a data source name gives each setting once, by its whole key, as in keel.memory=2g&keel.threads=4",
	}
	settings, err := url.ParseQuery(name)
	if err != nil {
		return nil, malformed
	}
	var options []frame.Option
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if !settingKey().MatchString(key) || len(settings[key]) > 1 || settings.Get(key) == "" {
			return nil, malformed
		}
		options = append(options, frame.WithSetting(key, settings.Get(key)))
	}
	return frame.NewEngine(options...)
}

// NewConnector returns a connector for [sql.OpenDB]. The engine stays the caller's: closing the DB leaves it open.
func NewConnector(engine *frame.Engine) driver.Connector { return connector{engine} }

type connector struct{ engine *frame.Engine }

func (c connector) Connect(context.Context) (driver.Conn, error) {
	if c.engine == nil {
		return nil, errors.New("sqldriver: NewConnector was given no engine")
	}
	return &conn{engine: c.engine}, nil
}

func (connector) Driver() driver.Driver { return Driver{} }

type owningConnector struct{ connector }

func (c owningConnector) Close() error { return c.engine.Close() }
