package kerberos

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/iana/chksumtype"
	"github.com/jcmturner/gokrb5/v8/iana/flags"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/spnego"
	"github.com/jcmturner/gokrb5/v8/types"

	"github.com/keel/keel/internal/base/fault"
)

// Quality is how the messages after a handshake are protected. Its values are bits, as in RFC 4752, and so make sets.
type Quality byte

// The qualities, from the weakest.
const (
	Auth     Quality = 1 // not at all
	AuthInt  Quality = 2 // signed
	AuthConf Quality = 4 // encrypted
)

var qualities = map[string]Quality{
	"auth": Auth, "auth-int": AuthInt, "auth-conf": AuthConf,
	"authentication": Auth, "integrity": AuthInt, "privacy": AuthConf,
}

// Qualities returns the set that a list names in SASL's words or Hadoop's, such as "auth-int" or "integrity,privacy".
// That of an empty list is [Auth].
func Qualities(list string) (set Quality, _ error) {
	for word := range strings.SplitSeq(cmp.Or(list, "auth"), ",") {
		quality, ok := qualities[strings.ToLower(strings.TrimSpace(word))]
		if !ok {
			return 0, fmt.Errorf("%q is none of authentication, integrity and privacy", word)
		}
		set |= quality
	}
	return set, nil
}

// Weakest returns the weakest of a set of qualities.
func (q Quality) Weakest() Quality { return q & -q }

// choose returns the strongest of the wanted qualities that is offered, or else one that is stronger, or else 0.
func (q Quality) choose(offered Quality) Quality {
	for _, quality := range []Quality{AuthConf, AuthInt, Auth} {
		if q&offered&quality != 0 {
			return quality
		}
	}
	return (offered & (AuthInt | AuthConf) &^ (q.Weakest() - 1)).Weakest()
}

// largestMessage is the most that three bytes can tell the server.
const largestMessage = 1<<24 - 1

// SASL is the client's side of the mechanism GSSAPI (RFC 4752), for one connection. The handshake is:
//
//	client: its ticket for the service           server: proof that it holds the service's key
//	client: nothing                              server: the qualities that it offers
//	client: the quality that it chose
//
// After it one goroutine may call Wrap while another calls Unwrap.
type SASL struct {
	user    *client.Client
	service string
	wanted  Quality

	steps         int
	authenticator types.Authenticator
	tokens        tokens
	quality       Quality
	serverLimit   int
}

// NewSASL starts a handshake with a service, such as hive/host@REALM. Of the wanted qualities it takes the strongest
// that the server offers. It accepts a stronger one, and no weaker. The service's realm is found as krb5.conf says.
func NewSASL(user *client.Client, service string, wanted Quality) *SASL {
	service, _, _ = strings.Cut(service, "@")
	return &SASL{user: user, service: service, wanted: cmp.Or(wanted, Auth)}
}

// Step answers a challenge, of which the first is empty. The response must be sent even if it is empty, and also when
// done is true.
func (s *SASL) Step(challenge []byte) (response []byte, done bool, err error) {
	s.steps++
	switch s.steps {
	case 1:
		response, err = s.presentTicket()
	case 2:
		response, err = []byte{}, s.verifyServer(challenge)
	case 3:
		response, err = s.chooseQuality(challenge)
	default:
		err = errors.New("the server went on after the handshake's end")
	}
	if err != nil {
		s.steps = 3 // no later step may succeed
		return nil, false, fault.New(ClassFailed, "cannot authenticate to %s: %w", s.service, err)
	}
	return response, s.steps == 3, nil
}

func (s *SASL) presentTicket() ([]byte, error) {
	ticket, key, err := s.user.GetServiceTicket(s.service)
	if err != nil {
		return nil, err
	}
	if s.authenticator, err = types.NewAuthenticator(s.user.Credentials.Domain(), s.user.Credentials.CName()); err != nil {
		return nil, err
	}
	s.authenticator.SeqNumber &= 1<<30 - 1 // Java counts in a signed 32-bit number
	// The checksum of RFC 4121 holds the length of the channel's bindings, none of them, and the flags.
	checksum := make([]byte, 24)
	binary.LittleEndian.PutUint32(checksum, 16)
	binary.LittleEndian.PutUint32(checksum[20:],
		gssapi.ContextFlagMutual|gssapi.ContextFlagSequence|gssapi.ContextFlagInteg|gssapi.ContextFlagConf)
	s.authenticator.Cksum = types.Checksum{CksumType: chksumtype.GSSAPI, Checksum: checksum}
	s.tokens = tokens{key: key, sent: uint64(s.authenticator.SeqNumber)}

	// The library's own request hides its authenticator, whose time and sequence number are needed later.
	token, err := spnego.NewKRB5TokenAPREQ(s.user, ticket, key, nil, nil)
	if err != nil {
		return nil, err
	}
	if token.APReq, err = messages.NewAPReq(ticket, key, s.authenticator); err != nil {
		return nil, err
	}
	types.SetFlag(&token.APReq.APOptions, flags.APOptionMutualRequired)
	return token.Marshal()
}

func (s *SASL) verifyServer(challenge []byte) error {
	var token spnego.KRB5Token
	if !parses(token.Unmarshal, challenge) {
		return errors.New("the server's answer is not one of Kerberos")
	}
	if token.IsKRBError() {
		return token.KRBError
	}
	if !token.IsAPRep() || len(token.APRep.EncPart.Cipher) < shortestSealed {
		return errors.New("the server did not prove who it is")
	}
	plain, err := crypto.DecryptEncPart(token.APRep.EncPart, s.tokens.key, keyusage.AP_REP_ENCPART)
	if err != nil {
		return fmt.Errorf("the server did not prove who it is: %w", err)
	}
	var reply messages.EncAPRepPart
	if err := reply.Unmarshal(plain); err != nil {
		return err
	}
	if reply.CTime.Unix() != s.authenticator.CTime.Unix() || reply.Cusec != s.authenticator.Cusec {
		return errors.New("the server answered another request")
	}
	s.tokens.received = uint64(uint32(reply.SequenceNumber))
	if len(reply.Subkey.KeyValue) > 0 {
		s.tokens.key, s.tokens.isServersKey = reply.Subkey, true
	}
	return s.tokens.chooseCipher()
}

func (s *SASL) chooseQuality(challenge []byte) ([]byte, error) {
	offer, err := s.tokens.unwrap(challenge, false)
	if err != nil {
		return nil, err
	}
	if len(offer) != 4 {
		return nil, errors.New("the server's offer of protection is malformed")
	}
	s.serverLimit = int(binary.BigEndian.Uint32(offer) & largestMessage)
	if s.quality = s.wanted.choose(Quality(offer[0])); s.quality == 0 {
		return nil, errors.New("the server offers less protection than the configuration asks for")
	}
	choice := uint32(s.quality) << 24
	if s.Protects() {
		choice |= largestMessage
	}
	return s.tokens.wrap(binary.BigEndian.AppendUint32(nil, choice), false)
}

// Protects reports whether the messages after the handshake must pass through Wrap and Unwrap.
func (s *SASL) Protects() bool { return s.quality > Auth }

// WrapLimit returns the length of the longest message that the server takes in one call of Wrap.
func (s *SASL) WrapLimit() int { return max(s.serverLimit-mostOverhead, 1) }

// Wrap signs or encrypts the next message to the server.
func (s *SASL) Wrap(message []byte) ([]byte, error) {
	if !s.Protects() {
		return message, nil
	}
	return s.tokens.wrap(message, s.quality == AuthConf)
}

// Unwrap checks the next message from the server, and returns its content.
func (s *SASL) Unwrap(token []byte) ([]byte, error) {
	if !s.Protects() {
		return token, nil
	}
	return s.tokens.unwrap(token, s.quality == AuthConf)
}
