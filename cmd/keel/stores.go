package main

import (
	_ "github.com/jackc/pgx/v5/stdlib" // the driver of postgres:// URLs

	"github.com/keel/keel/frame"
	"github.com/keel/keel/io/hdfsstore"
	"github.com/keel/keel/io/s3store"
)

// storeOptions gives an engine the stores that a library user opts into.
func storeOptions() []frame.Option {
	s3 := s3store.New()
	return []frame.Option{frame.WithStore("s3", s3), frame.WithStore("s3a", s3), frame.WithStore("hdfs", hdfsstore.New())}
}
