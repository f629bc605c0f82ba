package connect

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
)

// TLS says how to secure a connection. It holds the PEM itself, so a cluster's tasks need none of the files.
type TLS struct {
	IsOn bool
	// Trusted has the certificates of authorities, or is empty for the system's.
	Trusted []byte
	// Identity has the client's certificates and its key, if it has any.
	Identity []byte
	// AnyName accepts a trusted certificate whichever host it names.
	AnyName bool
}

// File returns the content of the file that an option names, or nil if it was not given.
func (o *Options) File(name string) []byte {
	path := o.Text(name)
	if path == "" {
		return nil
	}
	content, err := os.ReadFile(path)
	if err == nil && len(content) == 0 {
		err = errors.New("the file is empty")
	}
	if err != nil {
		o.Fail("the option %s: %w", name, err)
	}
	return content
}

// Config returns nil if TLS is off.
func (t TLS) Config() (*tls.Config, error) {
	if !t.IsOn {
		if len(t.Trusted)+len(t.Identity) > 0 {
			return nil, errors.New("certificates are given, and TLS is not turned on")
		}
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if len(t.Trusted) > 0 {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(t.Trusted) {
			return nil, errors.New("the trust store has no certificate in PEM. Keel reads neither JKS nor PKCS12")
		}
	}
	if len(t.Identity) > 0 {
		identity, err := tls.X509KeyPair(t.Identity, t.Identity)
		if err != nil {
			return nil, fmt.Errorf("the key store must be PEM, with certificates and a key that is not encrypted: %w", err)
		}
		config.Certificates = []tls.Certificate{identity}
	}
	if t.AnyName {
		// The usual check cannot leave out the name alone, so another takes its place.
		config.InsecureSkipVerify = true
		config.VerifyConnection = func(state tls.ConnectionState) error { return verifyChain(state, config.RootCAs) }
	}
	return config, nil
}

func verifyChain(state tls.ConnectionState, roots *x509.CertPool) error {
	check := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
	for _, certificate := range state.PeerCertificates[1:] {
		check.Intermediates.AddCert(certificate)
	}
	_, err := state.PeerCertificates[0].Verify(check)
	return err
}
