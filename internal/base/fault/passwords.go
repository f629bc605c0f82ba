package fault

import (
	"regexp"
	"strings"
)

var (
	passwordBeforeHost = regexp.MustCompile(`(://[^/:\s]*:)\S*@`)
	tokenBeforeHost    = regexp.MustCompile(`(?i)(https?://)[^/:\s]+@`)
	passwordParameter  = regexp.MustCompile(
		`(?i)(password=|[?&;][\w.-]*(?:pwd|secret|token|signature|sig|key)=)(?:\\?'[^']*'|[^&\s]*)`)
	// A login module's text has spaces and quotes, or all of it is escaped.
	loginParameter = regexp.MustCompile(`(?i)([?&][\w.-]*jaas\.config=)[^&\n]*`)
	secretName     = regexp.MustCompile(
		`(?i)secret|passw|pwd|token|credential|authorization|jaas|keystore\.key|(access|api|private)[-._]?key`)
)

// HidePasswords returns a text without the passwords and tokens of the URLs in it.
func HidePasswords(text string) string {
	// Every event passes through here, and few have the characters that the patterns need.
	if strings.Contains(text, "://") {
		text = passwordBeforeHost.ReplaceAllString(text, "${1}***@")
		text = tokenBeforeHost.ReplaceAllString(text, "${1}***@")
	}
	if strings.Contains(text, "=") {
		text = loginParameter.ReplaceAllString(text, "${1}***")
		text = passwordParameter.ReplaceAllString(text, "${1}***")
	}
	return text
}

// NamesSecret reports whether a setting, an option or a label of that name holds a secret.
func NamesSecret(name string) bool { return secretName.MatchString(name) }
