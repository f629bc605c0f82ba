// Package kerberos logs in to Kerberos as Hadoop's clients do, and speaks SASL's mechanism GSSAPI to a service.
package kerberos

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/credentials"
	"github.com/jcmturner/gokrb5/v8/iana/nametype"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/types"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/settings"
)

// ClassFailed is the error class of a login or a handshake that failed, and would fail again.
const ClassFailed = "KERBEROS_FAILED"

const useKeytab = "or set spark.kerberos.principal and spark.kerberos.keytab"

// Options says who logs in.
type Options struct {
	// Principal is needed with a keytab. Without one it may be empty, or else the ticket cache must be its own.
	Principal string
	// Keytab is a path, or empty for the ticket cache.
	Keytab string
}

// OptionsOf returns the options that the context's job has set.
func OptionsOf(ctx context.Context) Options {
	job := settings.Of(ctx)
	return Options{Principal: job.KerberosPrincipal, Keytab: job.KerberosKeytab}
}

// Login returns a client that holds a ticket-granting ticket. That of a keytab renews it until Destroy is called. That
// of a ticket cache does not see a later kinit, so log in again for each new connection.
func Login(o Options) (*client.Client, error) {
	config, err := loadConfiguration()
	if err != nil {
		return nil, fault.New(ClassFailed, "cannot read Kerberos's configuration, which KRB5_CONFIG may name: %w", err)
	}
	if o.Keytab != "" {
		return fromKeytab(o, config)
	}
	return fromCache(o, config)
}

func fromKeytab(o Options, config configuration) (*client.Client, error) {
	if o.Principal == "" {
		return nil, fault.New(ClassFailed, "the keytab %s needs a principal: set spark.kerberos.principal", o.Keytab)
	}
	content, err := os.ReadFile(o.Keytab)
	if err != nil {
		return nil, fault.New(ClassFailed, "cannot read the keytab: %v", err.Error())
	}
	keys := keytab.New()
	if !parses(keys.Unmarshal, content) {
		return nil, fault.New(ClassFailed, "%s is not a keytab, or is damaged", o.Keytab)
	}
	host, _ := os.Hostname() // without one, the keytab is found to lack the principal
	name, realm := config.split(ServicePrincipal(o.Principal, host))
	var held []string
	var ciphers []int32
	for _, entry := range keys.Entries {
		held = append(held, entry.Principal.String())
		if entry.Principal.String() == name+"@"+realm {
			ciphers = append(ciphers, entry.Key.KeyType)
		}
	}
	if len(ciphers) == 0 {
		return nil, fault.New(ClassFailed, "the keytab %s has no key of %s@%s, only of: %s", o.Keytab, name, realm,
			strings.Join(slices.Compact(held), ", "))
	}
	// The KDC must not answer in a cipher for which the keytab has no key.
	config.LibDefaults.DefaultTktEnctypeIDs = slices.DeleteFunc(slices.Clone(config.LibDefaults.DefaultTktEnctypeIDs),
		func(cipher int32) bool { return !slices.Contains(ciphers, cipher) })
	user := client.NewWithKeytab(name, realm, keys, config.Config, client.DisablePAFXFAST(true))
	if err := user.Login(); err != nil {
		return nil, fault.New(ClassFailed, "cannot log in as %s@%s with the keytab %s: %w", name, realm, o.Keytab, err)
	}
	return user, nil
}

func fromCache(o Options, config configuration) (*client.Client, error) {
	path, err := cachePath(config)
	if err != nil {
		return nil, err
	}
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.New(ClassFailed, "there is no Kerberos ticket in %s: run kinit, %s", path, useKeytab)
	} else if err != nil {
		return nil, fault.New(ClassFailed, "cannot read the ticket cache: %v", err.Error())
	}
	var cache credentials.CCache
	if !parses(cache.Unmarshal, content) {
		return nil, fault.New(ClassFailed, "%s is not a ticket cache, or is damaged: run kinit, %s", path, useKeytab)
	}
	realm := cache.GetClientRealm()
	owner := cache.GetClientPrincipalName().PrincipalNameString() + "@" + realm
	if name, realm := config.split(o.Principal); o.Principal != "" && name+"@"+realm != owner {
		return nil, fault.New(ClassFailed, "the ticket in %s is of %s, and not of %s: run kinit %[3]s, "+
			"or set spark.kerberos.keytab", path, owner, o.Principal)
	}
	ticket, ok := cache.GetEntry(types.NewPrincipalName(nametype.KRB_NT_SRV_INST, "krbtgt/"+realm))
	if !ok {
		return nil, fault.New(ClassFailed, "%s holds no ticket-granting ticket: run kinit, %s", path, useKeytab)
	}
	if time.Now().After(ticket.EndTime) {
		return nil, fault.New(ClassFailed, "the Kerberos ticket of %s in %s expired at %s: run kinit, %s", owner, path,
			ticket.EndTime.UTC().Format(time.RFC3339), useKeytab)
	}
	user, err := client.NewFromCCache(&cache, config.Config, client.DisablePAFXFAST(true))
	if err != nil {
		return nil, fault.New(ClassFailed, "cannot use the ticket in %s: %w", path, err)
	}
	return user, nil
}

// cachePath finds the ticket cache as MIT's kinit does.
func cachePath(config configuration) (string, error) {
	name := cmp.Or(os.Getenv("KRB5CCNAME"), config.defaultCache, "/tmp/krb5cc_%{uid}")
	uid := strconv.Itoa(os.Getuid())
	name = strings.NewReplacer("%{uid}", uid, "%{euid}", uid, "%{USERID}", uid, "%{TEMP}", os.TempDir()).Replace(name)
	kind, rest, hasKind := strings.Cut(name, ":")
	switch {
	case !hasKind || strings.Contains(kind, "/"):
		return name, nil
	case kind == "FILE":
		return rest, nil
	case kind == "DIR" && strings.HasPrefix(rest, ":"):
		return rest[1:], nil
	case kind == "DIR":
		primary, _ := os.ReadFile(rest + "/primary") // a collection without it uses tkt
		return rest + "/" + cmp.Or(strings.TrimSpace(string(primary)), "tkt"), nil
	}
	return "", fault.New(ClassFailed, "Keel reads a ticket cache from a file, and this one is of the kind %s: "+
		"export KRB5CCNAME=FILE:/tmp/krb5cc_%s and run kinit, %s", kind, uid, useKeytab)
}

// parses drops the library's errors, which quote the keys, and its panics at a file that is cut short.
func parses(unmarshal func([]byte) error, content []byte) (ok bool) {
	defer func() { ok = recover() == nil && ok }()
	return unmarshal(slices.Clip(content)) == nil // or else it reads on into the spare capacity
}
