package namenode

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/io/kerberos"
	"github.com/keel/keel/io/hdfsstore/internal/wire"
)

// The numbers of the calls that are no method's.
const contextCall, saslCall = -3, -33

// The states of an RpcSaslProto.
const (
	saslSuccess = iota
	saslNegotiate
	saslInitiate
	saslChallenge
	saslResponse
	saslWrap
)

// stream is the bytes of a connection. Where SASL protects them, they travel as the tokens of packets of its own.
type stream struct {
	net.Conn
	client   *Client
	address  string
	incoming *bufio.Reader
	// protection is nil if there is none.
	protection *kerberos.SASL
	unwrapped  []byte
}

// dial returns a stream that is ready for calls.
func (c *Client) dial(ctx context.Context, address string) (io.ReadWriteCloser, error) {
	conn, err := (&net.Dialer{Timeout: c.ConnectTimeout}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	s := &stream{Conn: conn, client: c, address: address, incoming: bufio.NewReader(conn)}
	err = errors.Join(conn.SetDeadline(time.Now().Add(c.CallTimeout)), s.greet(), conn.SetDeadline(time.Time{}))
	if err != nil {
		_ = conn.Close() // it carried no call
		return nil, err
	}
	return s, nil
}

func (s *stream) greet() error {
	const version, noSASL, withSASL = 9, 0, 0xdf
	opening := []byte{'h', 'r', 'p', 'c', version, 0, noSASL}
	if s.client.Kerberos != nil {
		opening[6] = withSASL
	}
	_, err := s.Write(opening)
	user := s.client.User
	if err == nil && s.client.Kerberos != nil {
		user, err = s.authenticate(s.client.Kerberos)
	}
	if err != nil {
		return err
	}
	introduction := wire.Message{}.With(2, wire.Message{}.WithText(1, user)).WithText(3, protocol)
	_, err = s.Write(wire.Packet(s.client.header(contextCall, -1), introduction))
	return err
}

// authenticate returns the principal of the user.
func (s *stream) authenticate(k *Kerberos) (string, error) {
	user, err := kerberos.Login(k.Options)
	if err != nil {
		return "", err
	}
	defer user.Destroy()
	principal := user.Credentials.CName().PrincipalNameString() + "@" + user.Credentials.Domain()

	offer, err := s.exchange(saslMessage(saslNegotiate))
	if err != nil {
		return "", err
	}
	ways := offer.All(4)
	chosen := slices.IndexFunc(ways, func(way wire.Message) bool { return way.Text(1) == "KERBEROS" })
	if chosen < 0 && k.MayFallBack {
		if offer.Int(2) != saslSuccess {
			simple := wire.Message{}.WithText(1, "SIMPLE").WithText(2, "")
			err = s.sendSASL(saslMessage(saslInitiate).With(4, simple)) // this gets no answer
		}
		return principal, err
	} else if chosen < 0 {
		return "", fault.New(kerberos.ClassFailed, "the namenode %s has no Kerberos, which the configuration asks for. "+
			"To accept that, set spark.hadoop.ipc.client.fallback-to-simple-auth-allowed", s.address)
	}
	service, err := k.serviceAt(s.address, ways[chosen].Text(3)+"/"+ways[chosen].Text(4))
	if err != nil {
		return "", err
	}
	sasl := kerberos.NewSASL(user, service, k.Qualities)
	return principal, s.prove(sasl, saslMessage(saslInitiate).With(4, ways[chosen]))
}

// serviceAt returns the principal that a namenode must prove to be. What it claims counts only if a pattern allows it.
func (k *Kerberos) serviceAt(address, claimed string) (string, error) {
	if k.ServicePattern == "" {
		return kerberos.ServicePrincipal(k.Service, address), nil
	}
	// In Hadoop's pattern a star also matches a slash. The realm is not known before the ticket is.
	pattern, _, _ := strings.Cut(strings.ReplaceAll(k.ServicePattern, "/", " "), "@")
	if matches, _ := path.Match(pattern, strings.ReplaceAll(claimed, "/", " ")); !matches {
		return "", fault.New(kerberos.ClassFailed, "the namenode %s is %s, which does not match %s",
			address, claimed, k.ServicePattern)
	}
	return claimed, nil
}

func (s *stream) prove(sasl *kerberos.SASL, next wire.Message) error {
	var reply wire.Message
	for done := false; !done; next = saslMessage(saslResponse) {
		response, isLast, err := sasl.Step(reply.Get(3))
		if err != nil {
			return err
		}
		if reply, err = s.exchange(next.With(3, response)); err != nil {
			return err
		}
		done = isLast
	}
	if reply.Int(2) != saslSuccess {
		return errors.New("the namenode did not end the handshake")
	}
	if sasl.Protects() {
		s.protection = sasl
	}
	return nil
}

func saslMessage(state int64) wire.Message { return wire.Message{}.WithInt(2, state) }

func (s *stream) exchange(message wire.Message) (wire.Message, error) {
	if err := s.sendSASL(message); err != nil {
		return nil, err
	}
	return s.receiveSASL()
}

func (s *stream) sendSASL(message wire.Message) error {
	_, err := s.Conn.Write(wire.Packet(s.client.header(saslCall, -1), message))
	return err
}

func (s *stream) receiveSASL() (wire.Message, error) {
	packet, err := wire.ReadPacket(s.incoming)
	if err != nil {
		return nil, err
	}
	if packet[0].Int(2) != statusSuccess {
		return nil, newError(s.address, packet[0])
	}
	return packet[1], nil
}

func (s *stream) Write(p []byte) (int, error) {
	if s.protection == nil {
		return s.Conn.Write(p)
	}
	for piece := range slices.Chunk(p, s.protection.WrapLimit()) {
		token, err := s.protection.Wrap(piece)
		if err == nil {
			err = s.sendSASL(saslMessage(saslWrap).With(3, token))
		}
		if err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

func (s *stream) Read(p []byte) (int, error) {
	if s.protection == nil {
		return s.incoming.Read(p)
	}
	for len(s.unwrapped) == 0 {
		message, err := s.receiveSASL()
		if err != nil {
			return 0, err
		}
		if message.Int(2) != saslWrap {
			return 0, fmt.Errorf("the namenode %s sent an answer without protection", s.address)
		}
		if s.unwrapped, err = s.protection.Unwrap(message.Get(3)); err != nil {
			return 0, err
		}
	}
	n := copy(p, s.unwrapped)
	s.unwrapped = s.unwrapped[n:]
	return n, nil
}
