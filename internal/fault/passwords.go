package fault

import "regexp"

var (
	passwordBeforeHost = regexp.MustCompile(`(://[^/:\s]*:)\S*@`)
	passwordParameter  = regexp.MustCompile(`(?i)(password=|[?&;][\w.-]*(?:pwd|secret|token|signature|sig|key)=)[^&\s]*`)
	secretName         = regexp.MustCompile(`(?i)secret|password|token|access[._]?key`)
)

// HidePasswords returns a text without the passwords and tokens of the URLs in it.
func HidePasswords(text string) string {
	return passwordParameter.ReplaceAllString(passwordBeforeHost.ReplaceAllString(text, "${1}***@"), "${1}***")
}

// NamesSecret reports whether a setting, an option or a label of that name holds a secret.
func NamesSecret(name string) bool { return secretName.MatchString(name) }
