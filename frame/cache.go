package frame

import "github.com/keel/keel/internal/logical/cache"

// Cache returns a frame that keeps its rows. The first action that needs them runs df, and all later ones, on this
// frame or on those built from it, read what that left: in memory while the budget allows, and on disk beyond that.
// They do not see later changes to df's files. Partitions keep their numbers, so [DataFrame.Retain] reads only its own.
//
// Unlike in Spark, df itself stays as it is. Use the frame that is returned.
func (df DataFrame) Cache() DataFrame {
	if _, isCached := df.node.(*cache.Cache); isCached || df.check() != nil {
		return df
	}
	return df.then("Cache", df.engine.caches.New(df.node))
}

// Unpersist frees the rows of a frame that [DataFrame.Cache] returned, once the actions that are reading them have
// ended. Later actions compute the frame anew each time. Closing the engine frees them too. On any other frame it
// does nothing.
func (df DataFrame) Unpersist() {
	if c, isCached := df.node.(*cache.Cache); isCached {
		c.Drop()
	}
}
