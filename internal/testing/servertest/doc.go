// Package servertest tests S3 and PostgreSQL against real servers, which .ci/with-servers starts. Without them the
// tests are skipped, unless KEEL_REQUIRE_SERVERS is 1.
package servertest
