package kafka

import (
	"regexp"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/keel/keel/io/internal/connect"
)

// login is for SASL. It has no mechanism if there is none.
type login struct{ Mechanism, User, Password string }

func (c *cluster) parseSecurity(o *connect.Options) {
	protocol := o.Choice("kafka.security.protocol", "PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
	c.TLS = parseTLS(o)
	c.TLS.IsOn = strings.HasSuffix(protocol, "SSL")
	const mechanism, jaas = "kafka.sasl.mechanism", "kafka.sasl.jaas.config"
	switch {
	case !strings.HasPrefix(protocol, "SASL"):
		if o.Has(mechanism) || o.Has(jaas) {
			o.Fail("SASL needs the option kafka.security.protocol to be SASL_SSL or SASL_PLAINTEXT")
		}
	case !o.Has(mechanism): // Kafka's default is Kerberos
		o.Fail("give the option %s: PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512. GSSAPI is not supported", mechanism)
	default:
		c.Login.Mechanism = o.Choice(mechanism, "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")
		if !c.Login.parseJAAS(o.Text(jaas)) {
			o.Fail(`the option %s takes a PlainLoginModule or a ScramLoginModule, the word required, `+
				`a username and a password in quotes, and a semicolon`, jaas)
		}
	}
}

func parseTLS(o *connect.Options) (t connect.TLS) {
	const identification = "kafka.ssl.endpoint.identification.algorithm"
	isGiven := o.Has(identification)
	algorithm := o.Text(identification)
	if algorithm != "" && !strings.EqualFold(algorithm, "https") {
		o.Fail("the option %s takes https or nothing, and not %q", identification, algorithm)
	}
	t.AnyName = isGiven && algorithm == ""
	o.Choice("kafka.ssl.truststore.type", "PEM")
	o.Choice("kafka.ssl.keystore.type", "PEM")
	t.Trusted = joinPEM(o.File("kafka.ssl.truststore.location"), o.Text("kafka.ssl.truststore.certificates"))
	t.Identity = joinPEM(o.File("kafka.ssl.keystore.location"),
		o.Text("kafka.ssl.keystore.certificate.chain"), o.Text("kafka.ssl.keystore.key"))
	return t
}

func joinPEM(content []byte, texts ...string) []byte {
	for _, text := range texts {
		if text != "" {
			content = slices.Concat(content, []byte("\n"+text))
		}
	}
	return content
}

// parseJAAS reads one entry, such as: org.….PlainLoginModule required username="ann" password="secret";
func (l *login) parseJAAS(text string) (ok bool) {
	const pair = `\s+(\w+)\s*=\s*(?:"((?:[^"\\]|\\[\\"'])*)"|'((?:[^'\\]|\\[\\"'])*)'|([\w$.-]+))`
	entry := regexp.MustCompile(`^\s*[\w.]*(?:Plain|Scram)LoginModule\s+(?i:required|requisite|sufficient|optional)` +
		`((?:` + pair + `)*)\s*;\s*$`).FindStringSubmatch(text)
	if entry == nil {
		return false
	}
	unescape := strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\'`, `'`)
	for _, match := range regexp.MustCompile(pair).FindAllStringSubmatch(entry[1], -1) {
		value := unescape.Replace(match[2] + match[3] + match[4])
		switch match[1] {
		case "username":
			l.User = value
		case "password":
			l.Password = value
		default:
			return false
		}
	}
	return l.User != "" && l.Password != ""
}

func (l login) mechanism() sasl.Mechanism {
	switch l.Mechanism {
	case "PLAIN":
		return plain.Auth{User: l.User, Pass: l.Password}.AsMechanism()
	case "SCRAM-SHA-256":
		return scram.Auth{User: l.User, Pass: l.Password}.AsSha256Mechanism()
	}
	return scram.Auth{User: l.User, Pass: l.Password}.AsSha512Mechanism()
}
