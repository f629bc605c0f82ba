package exec

import (
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/function"
	"github.com/keel/keel/internal/function/scalar"
)

// Settings are those of a job. An operator may need Zone, the session's *time.Location, and BatchRows, the most rows
// in a batch.
type Settings = settings.Settings

// Position says where the rows at hand are. Partition is the number that users see, and Morsel counts the morsels of
// the stage. On a cluster each Task counts its own.
type Position = function.Position

// Functions are those that an engine's queries can call.
type Functions = function.Registry

// Env compiles analyzed expressions.
type Env = scalar.Env
