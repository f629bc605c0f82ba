package fault

import "regexp"

var (
	passwordBeforeHost = regexp.MustCompile(`(://[^/:\s]*:)\S*@`)
	passwordParameter  = regexp.MustCompile(`(?i)(password=)[^&\s]*`)
)

// HidePasswords returns a text without the passwords of the URLs in it.
func HidePasswords(text string) string {
	return passwordParameter.ReplaceAllString(passwordBeforeHost.ReplaceAllString(text, "${1}***@"), "${1}***")
}
