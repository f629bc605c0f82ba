package frame_test

import (
	"encoding/hex"
	"encoding/json"
	"strings"
	"testing"

	"github.com/keel/keel/frame"
)

// requireUnrecorded fails if the events hold any of the texts, in any case or in hexadecimal.
func requireUnrecorded(t *testing.T, e *watched, what string, texts ...string) (record string) {
	t.Helper()
	e.mu.Lock()
	defer e.mu.Unlock()
	for i := range e.events {
		e.events[i].StartMicros, e.events[i].EndMicros = 0, 0
	}
	record = strings.ToLower(string(succeed(json.Marshal(e.events))(t)))
	for _, text := range texts {
		if strings.Contains(record, text) || strings.Contains(record, hex.EncodeToString([]byte(text))) {
			t.Errorf("%s: %q is in %s", what, text, record)
		}
	}
	return record
}

func TestNothingComputedFromAParameterIsRecorded(t *testing.T) {
	const secret = "qzj'wvk,73519046"
	parts := []string{"qzj", "wvk", "jzq", "kvw", "7351904"}
	for _, script := range []string{
		"SELECT id FROM range(3) WHERE string(id) = :s",
		"SELECT id, :s, 'it''s', upper(:s), reverse(:s), binary(:s) FROM range(3) ORDER BY 2",
		"SELECT id, split(:s, ','), named_struct('a', reverse(:s)), map(1, upper(:s)) FROM range(3)",
		"SELECT id + bigint(substr(:s, 9)) + 1, length(aes_encrypt(string(id), :s)) FROM range(3)",
		"SELECT * FROM range(3) WHERE string(id) IN (reverse(:s), 'a\\\\') LIMIT int(substr(:s, 9))",
		"SELECT int(reverse(:s) || id) FROM range(3)",
		"SELECT * FROM IDENTIFIER(substr(:s, 1, 3))",
		"SELECT count(*) FROM (SELECT reverse(:s) || id DIV 9000 AS k FROM range(9001)) a " +
			"JOIN (SELECT reverse(:s) || id AS k FROM range(3)) b USING (k)",
		"CREATE TEMP VIEW later AS SELECT id FROM range(3) WHERE string(id) != reverse(:s)",
		"DECLARE v = ''; SET VAR v = reverse(:s); CREATE TEMP VIEW later AS SELECT id FROM range(3) WHERE string(id) != v",
		"SELECT * FROM (SELECT string(id) AS k FROM range(3)) PIVOT (count(*) FOR k IN (reverse(:s)))",
		"SELECT id AS IDENTIFIER(substr(reverse(:s), 10, 3)) FROM range(3) ORDER BY 1",
		"EXECUTE IMMEDIATE 'SELECT id FROM range(3) WHERE string(id) = ?' USING reverse(:s)",
	} {
		e := startWatched(t, "keel.join.strategy=salted")
		// Some of these fail, and all of them are recorded.
		_ = e.Exec(t.Context(), script, frame.Param{Name: "s", Value: secret})
		_, _ = e.SQL(script, frame.Param{Name: "s", Value: secret}).Distinct().Count(t.Context())
		_ = e.Exec(t.Context(), "SELECT * FROM later")
		if record := requireUnrecorded(t, e, script, parts...); !strings.Contains(record, "job_end") {
			t.Errorf("%s: no job was recorded", script)
		}
	}
}

func TestOnlyJobsWithParametersLoseTheirConstants(t *testing.T) {
	e := startWatched(t)
	succeed(e.SQL("SELECT id AS number FROM range(3) WHERE id != ?", 24680).Count(t.Context()))(t)
	succeed(e.SQL("SELECT id FROM range(3) WHERE id != 13579").Count(t.Context()))(t)
	record := requireUnrecorded(t, e, "a number", "24680")
	for _, want := range []string{"!= ?", "!= 13579"} {
		if !strings.Contains(record, want) {
			t.Errorf("%q is not in %s", want, record)
		}
	}
}

func TestPasswordsAreNeverRecorded(t *testing.T) {
	const url = "postgres://ann:qzjwvk@db.invalid/shop?sslpassword=qzjwvk&token=qzjwvk"
	e := startWatched(t)
	ctx := frame.Named(t.Context(), "load "+url, map[string]string{
		"source": url, "db_password": "qzjwvk", "api_key": "qzjwvk",
		"repository": "https://qzjwvk@git.invalid/shop", "connection": "password='a qzjwvk'",
	})
	query := "SELECT '" + url + "' FROM range(1) WHERE length(aes_encrypt(string(id), 'qzjwvk0123456789')) > 0"
	requireSame(t, "the result", succeed(frame.Collect[string](ctx, e.SQL(query)))(t), []string{url})
	for _, script := range []string{
		"SELECT int(id || '" + url + "') FROM range(1)",
		"SELECT aes_encrypt(string(id), 'qzjwvk0123456789') + array(1) FROM range(1)",
		"DECLARE k = 'qzjwvk0123456789'",
		"EXECUTE IMMEDIATE 'SELECT id FROM range(3) WHERE string(id) = ?' USING 'qzjwvk'",
	} {
		_ = e.Exec(ctx, script) // some of these fail, and all of them are recorded
	}
	if record := requireUnrecorded(t, e, "a URL", "qzjwvk"); !strings.Contains(record, "db.invalid") {
		t.Errorf("the host is not in %s", record)
	}
}
