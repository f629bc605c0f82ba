package sqlio

import (
	"net/url"
	"testing"
)

func TestSSLIsNoWeakerThanInTheURLsOwnDriver(t *testing.T) {
	for _, c := range []struct {
		query  string
		isJDBC bool
		want   string
	}{
		{"ssl=true", true, "sslmode=verify-full"},
		{"ssl=true", false, "sslmode=require"},
		{"ssl=true&sslmode=verify-ca", true, "sslmode=verify-ca"},
		{"ssl=true&sslfactory=org.postgresql.ssl.NonValidatingFactory", true, "sslmode=require"},
		{"ssl=false", true, ""},
	} {
		parameters, _ := url.ParseQuery(c.query)
		if err := chooseSSLMode(parameters, c.isJDBC); err != nil || parameters.Encode() != c.want {
			t.Errorf("%+v gives %s, %v", c, parameters.Encode(), err)
		}
	}
}
