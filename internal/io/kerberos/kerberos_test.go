package kerberos

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/types"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func save(t *testing.T, path string, content []byte) string {
	t.Helper()
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// expiredCache returns a ticket cache of version 4, in which the ticket of ann@R ended long ago.
func expiredCache() []byte {
	number := func(n int) []byte { return binary.BigEndian.AppendUint32(nil, uint32(n)) }
	principal := func(parts ...string) []byte {
		encoded := slices.Concat(number(1), number(len(parts)-1))
		for _, part := range parts {
			encoded = slices.Concat(encoded, number(len(part)), []byte(part))
		}
		return encoded
	}
	ann, end := principal("R", "ann"), number(int(time.Date(2020, 1, 2, 3, 4, 5, 0, time.UTC).Unix()))
	const flagsAndEmptyParts = 1 + 4 + 4*4
	return slices.Concat([]byte{5, 4, 0, 0}, ann, ann, principal("R", "krbtgt", "R"), []byte{0, 18}, number(0),
		end, end, end, end, make([]byte, flagsAndEmptyParts))
}

func TestAFailedLoginNamesItsCauseAndNoKey(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("KRB5_CONFIG", save(t, folder+"/krb5.conf", []byte("includedir "+folder)))
	keys := keytab.New()
	if err := keys.AddEntry("ann", "R", "password", time.Now(), 1, etypeID.AES256_CTS_HMAC_SHA1_96); err != nil {
		t.Fatal(err)
	}
	_, err := Login(Options{})
	if err == nil || !strings.Contains(err.Error(), "includes itself") {
		t.Errorf("a cycle of includes gave %v", err)
	}
	included := t.TempDir()
	save(t, included+"/kcm", []byte("[libdefaults]\n default_ccache_name = KCM:\n"))
	save(t, folder+"/krb5.conf", []byte("includedir "+included+"\n[libdefaults]\ndefault_realm = R\n"+
		"default_ccache_name = FILE:/later\n[realms]\nR = {\n kdc = 127.0.0.1:1\n}"))
	whole := must(keys.Marshal())
	good, cut := save(t, folder+"/good", whole), save(t, folder+"/cut", whole[:len(whole)-9])
	expired := save(t, folder+"/tkt", expiredCache())
	for _, c := range []struct {
		cache string
		Options
		want string
	}{
		{"", Options{}, "of the kind KCM: export KRB5CCNAME=FILE:"},
		{"KEYRING:persistent:1", Options{}, "of the kind KEYRING"},
		{folder + "/none", Options{}, "no Kerberos ticket in " + folder + "/none: run kinit"},
		{"FILE:" + expired, Options{}, "ann@R in " + expired + " expired at 2020-01-02T03:04:05Z: run kinit"},
		{"DIR:" + folder, Options{Principal: "ann"}, "expired"},
		{expired, Options{Principal: "bob"}, "is of ann@R, and not of bob"},
		{save(t, folder+"/short", expiredCache()[:9]), Options{}, "is not a ticket cache"},
		{"", Options{Keytab: good}, "set spark.kerberos.principal"},
		{"", Options{"bob", good}, "no key of bob@R, only of: ann@R"},
		{"", Options{"ann", cut}, "is not a keytab"},
		{"", Options{"ann", filepath.Join(folder, "none")}, "cannot read the keytab"},
	} {
		t.Setenv("KRB5CCNAME", c.cache)
		_, err := Login(c.Options)
		if err == nil || !strings.Contains(err.Error(), c.want) ||
			strings.Contains(err.Error(), string(keys.Entries[0].Key.KeyValue[:8])) {
			t.Errorf("%+v gave %v", c, err)
		}
	}
}

func TestServicePrincipal(t *testing.T) {
	for pattern, want := range map[string]string{
		"hive/_HOST@R": "hive/node.example@R", "hive/_HOST": "hive/node.example", "hive/fixed@R": "hive/fixed@R",
		"hive/_HOSTS@R": "hive/_HOSTS@R", "ann": "ann",
	} {
		if got := ServicePrincipal(pattern, "Node.Example:9083"); got != want {
			t.Errorf("%s became %s", pattern, got)
		}
	}
}

func TestLocalNames(t *testing.T) {
	const rules = `RULE:[2:$1@$0](nn@.*)s/.*/hdfs/
		RULE:[1:$1@$0](.*@AD)s/@.*///L RULE:[2:$1-$2](a.*)s/(a+)-/$1x/g
		DEFAULT`
	for principal, want := range map[string]string{
		"R nn host": "hdfs", "AD Ann": "ann", "X aa-a b": "aaxaxb", "R bob": "bob", "R etl host": "etl", "X bob": "",
	} {
		if got, err := localName(strings.Fields(principal), "R", rules); got != want || (err == nil) != (want != "") {
			t.Errorf("%s is %q, with %v", principal, got, err)
		}
	}
}

func TestNoWeakerQualityIsTaken(t *testing.T) {
	const all = Auth | AuthInt | AuthConf
	for _, c := range []struct{ wanted, offered, chosen Quality }{
		{Auth, all, Auth}, {all, all, AuthConf}, {all, Auth, Auth}, {Auth, AuthInt | AuthConf, AuthInt},
		{AuthInt, Auth | AuthConf, AuthConf}, {AuthInt, Auth, 0}, {AuthConf, Auth | AuthInt, 0}, {Auth, 0, 0},
	} {
		if got := c.wanted.choose(c.offered); got != c.chosen {
			t.Errorf("%+v gave %d", c, got)
		}
	}
}

// Java neither rotates nor fills its tokens, so the tests against Hadoop do not cover that.
func TestUnwrapTakesARotatedTokenOnceAndUnchanged(t *testing.T) {
	key := types.EncryptionKey{KeyType: etypeID.AES256_CTS_HMAC_SHA1_96, KeyValue: make([]byte, 32)}
	cipher := must(crypto.GetEtype(key.KeyType))
	header := []byte{5, 4, fromServer | sealed, 0xff, 0, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 7}
	plain := slices.Concat([]byte("message.."), header)
	_, body, _ := cipher.EncryptMessage(key.KeyValue, plain, keyusage.GSSAPI_ACCEPTOR_SEAL)
	header[7] = 28
	token := slices.Concat(header, body[len(body)-28:], body[:len(body)-28])
	fresh := func() *tokens { return &tokens{key: key, cipher: cipher, received: 7} }
	receiver := fresh()
	if got, err := receiver.unwrap(token, true); string(got) != "message" {
		t.Fatalf("got %q, %v", got, err)
	}
	if _, err := receiver.unwrap(token, true); err == nil {
		t.Error("a token was taken twice")
	}
	for i := range token {
		changed := slices.Clone(token)
		changed[i] ^= 2
		_, changedErr := fresh().unwrap(changed, true)
		if _, cutErr := fresh().unwrap(token[:i], true); changedErr == nil || cutErr == nil {
			t.Errorf("a token that is changed or cut at byte %d was taken", i)
		}
	}
}
