package frame

import (
	"fmt"
	"maps"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/settings"
)

// configuration is an engine's settings. A copy is independent of the original.
type configuration struct {
	settings.Settings
	// foreign holds the keys that mean nothing to Keel, which scripts written for Spark set and read back.
	foreign map[string]string
	// connectors may take some of those.
	connectors connectors
}

func (c *configuration) set(key, value string) (warning string, err error) {
	key = strings.TrimSpace(key)
	err = c.Set(key, value)
	if !fault.HasClass(err, settings.ClassUnknownKey) || key == "" || strings.HasPrefix(strings.ToLower(key), "keel.") {
		return "", err
	}
	foreign := map[string]string{}
	maps.Copy(foreign, c.foreign)
	foreign[key] = value
	c.foreign = foreign
	if !strings.Contains(key, ".") || strings.HasPrefix(key, "hivevar:") || c.connectors.take(key) ||
		settings.OnlyTunes(key) {
		// A script's own variable, a connector's option, or a line that scripts for Spark and Hive begin with.
		return "", nil
	}
	return fmt.Sprintf("the setting %q has no effect in Keel", key), nil
}

// Set changes a setting for the actions that start from now on. An unknown key is an error if it starts with "keel.",
// and otherwise a warning unless it only tunes Spark or Hive. The memory budget and the number of threads cannot
// change.
func (e *Engine) Set(key, value string) error {
	var warning string
	err := e.reconfigure(func(c *configuration) (err error) {
		warning, err = c.set(key, value)
		return err
	})
	e.warn(warning)
	return err
}

// Get returns a setting, as text that Set accepts.
func (e *Engine) Get(key string) (string, error) {
	config := e.configuration()
	if value, ok := config.foreign[strings.TrimSpace(key)]; ok {
		return value, nil
	}
	return config.Get(key)
}

// Settings returns all settings by their keys.
func (e *Engine) Settings() map[string]string {
	config := e.configuration()
	all := config.All()
	maps.Copy(all, config.foreign)
	return all
}

// Reset gives the keys the values that the engine started with. With no keys, it resets all settings.
func (e *Engine) Reset(keys ...string) error {
	return e.reconfigure(func(c *configuration) error {
		if len(keys) == 0 {
			*c = e.initial
		}
		c.foreign = maps.Clone(c.foreign)
		for _, key := range keys {
			value, isForeign := e.initial.foreign[key]
			if !isForeign {
				value, _ = e.initial.Get(key) // set reports a key that must be known
			}
			if _, err := c.set(key, value); err != nil {
				return err
			}
			if strings.EqualFold(strings.TrimSpace(key), settings.OverwriteModeKey) {
				c.OverwriteModeIsSet = e.initial.OverwriteModeIsSet
			}
			if !isForeign {
				delete(c.foreign, strings.TrimSpace(key))
			}
		}
		return nil
	})
}

func (e *Engine) configuration() configuration {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.config
}

// reconfigure keeps all of a change or none of it.
func (e *Engine) reconfigure(change func(*configuration) error) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	config := e.config
	if err := change(&config); err != nil {
		return err
	}
	if config.MemoryLimit != e.config.MemoryLimit || config.Threads != e.config.Threads {
		return fault.New("CANNOT_MODIFY_CONFIG", "%s and %s can be set only when an engine starts",
			settings.MemoryKey, settings.ThreadsKey)
	}
	e.config = config
	return nil
}
