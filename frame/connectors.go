package frame

import (
	"fmt"
	"maps"
	"strings"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/extend"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/io/mounts"
	"github.com/keel/keel/internal/physical/portable"
	"github.com/keel/keel/internal/physical/usercode"
	"github.com/keel/keel/internal/table/merge"
	"github.com/keel/keel/plan"
)

// WithConnector has the connector open what is read in the format of that name, or from a URL of that scheme.
func WithConnector(name string, connector extend.Connector) Option {
	return func(s *setup) { s.connectors[strings.ToLower(name)] = connector }
}

// connectors are an engine's, by their names in lower case.
type connectors map[string]extend.Connector

// connectorPackages names the package of each connector that comes with Keel.
var connectorPackages = map[string]string{
	"kafka": "io/kafka", "cassandra": "io/cassandra", "org.apache.spark.sql.cassandra": "io/cassandra",
}

func (c connectors) knows(name string) bool {
	name = strings.ToLower(name)
	return c[name] != nil || connectorPackages[name] != ""
}

// nameFor returns the name of the connector that a read is for, or "".
func (c connectors) nameFor(read plan.Read) string {
	if c.knows(read.Format) {
		return strings.ToLower(read.Format)
	}
	for _, path := range read.Paths {
		if scheme := mounts.Scheme(path); scheme != "" && c.knows(scheme) {
			return strings.ToLower(scheme)
		}
	}
	return ""
}

// takes reports whether a setting is one of a connector's options.
func takes(connector extend.Connector, key string) bool {
	configured, ok := connector.(extend.Configured)
	return ok && strings.HasPrefix(strings.ToLower(key), configured.SettingPrefix())
}

func (c connectors) take(key string) bool {
	for _, connector := range c {
		if takes(connector, key) {
			return true
		}
	}
	return false
}

// connect returns no dataset if a read is for no connector. Given a position, even an empty one, a connector that can
// resume does so, and its end is returned.
func (e *Engine) connect(
	job *exec.Job, read plan.Read, from extend.Position,
) (_ exec.Dataset, end extend.Position, err error) {
	c, name := e.connectors, e.connectors.nameFor(read)
	switch {
	case name == "":
		return nil, nil, nil
	case c[name] == nil:
		return nil, nil, fault.Unsupported("%s in this program: give the engine the connector of the package %s",
			name, connectorPackages[name])
	case read.Format != "" && !strings.EqualFold(read.Format, name):
		return nil, nil, fault.New("INVALID_OPTIONS", "a URL of %s:// cannot be read as %s", name, read.Format)
	case len(read.Paths) > 1:
		return nil, nil, fault.New("INVALID_OPTIONS", "%s is read from one location at a time", name)
	}
	location, options := strings.Join(read.Paths, ""), map[string]string{}
	for key, value := range e.configuration().foreign {
		if takes(c[name], key) {
			options[strings.ToLower(key)] = value
		}
	}
	maps.Copy(options, read.Options)
	var source extend.Source
	resumer, isStream := c[name].(extend.Resumer)
	err = usercode.Guard("the connector "+name, func() (err error) {
		if isStream && from != nil {
			source, end, err = resumer.Resume(job.Context(), location, options, from)
		} else {
			source, err = c[name].Open(job.Context(), location, options)
		}
		return err
	})
	if err == nil {
		err = c.makePortable()
	}
	if err != nil {
		return nil, nil, err
	}
	opened, err := usercode.Dataset(extend.Dataset(source))
	if isStream && from == nil {
		opened = merge.Stream{Dataset: opened}
	}
	return opened, end, err
}

// makePortable waits until a source is opened or received, so that an engine which reads none pays nothing.
func (c connectors) makePortable() error {
	for name, connector := range c {
		travelling, ok := connector.(extend.Travelling)
		if !ok {
			continue
		}
		for _, source := range travelling.Sources() {
			if err := portable.Register(source); err != nil {
				return fmt.Errorf("the connector %s: %w", name, err)
			}
		}
	}
	return nil
}

// receive is [portable.Receive], also for the connectors' sources.
func (c connectors) receive(job *exec.Job, data []byte) (exec.Source, error) {
	if err := c.makePortable(); err != nil {
		return nil, err
	}
	return portable.Receive(job, data)
}

// resume is what a table needs to merge from a connector.
func (e *Engine) resume(
	job *exec.Job, read plan.Read, from map[string]string,
) (_ exec.Dataset, end map[string]string, _ error) {
	position := extend.Position{}
	maps.Copy(position, from)
	return e.connect(job, read, position)
}
