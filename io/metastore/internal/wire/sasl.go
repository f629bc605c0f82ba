package wire

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/io/kerberos"
)

// The states that a message of the handshake starts with. A 4-byte length and the content follow.
const (
	saslStart    = 1
	saslOK       = 2
	saslBad      = 3
	saslError    = 4
	saslComplete = 5
)

// authenticate shakes hands as Thrift's SASL transport does, and returns the stream for the calls.
func authenticate(
	ctx context.Context, socket io.ReadWriter, service string, least kerberos.Quality,
) (io.ReadWriter, error) {
	user, err := kerberos.Login(kerberos.OptionsOf(ctx))
	if err != nil {
		return nil, err
	}
	defer user.Destroy()
	s := &saslStream{socket: socket, sasl: kerberos.NewSASL(user, service, least)}
	if err := s.send([]byte{saslStart}, []byte("GSSAPI")); err != nil {
		return nil, err
	}
	for challenge, done := []byte(nil), false; ; {
		var response []byte
		if done {
			return nil, fault.New(kerberos.ClassFailed, "the server goes on with a handshake that has ended")
		} else if response, done, err = s.sasl.Step(challenge); err != nil {
			return nil, err
		}
		state := []byte{saslOK}
		if done {
			state[0] = saslComplete
		}
		if err := s.send(state, response); err != nil {
			return nil, err
		}
		if _, err := io.ReadFull(socket, state); err != nil {
			return nil, fmt.Errorf("it may not use Kerberos: %w", err)
		} else if !slices.Contains([]byte{saslOK, saslBad, saslError, saslComplete}, state[0]) {
			return nil, fault.New(kerberos.ClassFailed, "the server does not use Kerberos")
		}
		switch challenge, err = s.receive(); {
		case err != nil:
			return nil, err
		case state[0] == saslComplete && done:
			return s, nil
		case state[0] != saslOK:
			return nil, fault.New(kerberos.ClassFailed, "the server, taken to be %s, refused: %s", service, challenge)
		}
	}
}

// saslStream puts a length before each write, and signs or encrypts it if that was agreed on.
type saslStream struct {
	socket io.ReadWriter
	sasl   *kerberos.SASL
	unread []byte
}

func (s *saslStream) send(prefix, content []byte) error {
	_, err := s.socket.Write(append(binary.BigEndian.AppendUint32(prefix, uint32(len(content))), content...))
	return err
}

func (s *saslStream) receive() ([]byte, error) {
	var length uint32
	if err := binary.Read(s.socket, binary.BigEndian, &length); err != nil {
		return nil, err
	}
	content, err := io.ReadAll(io.LimitReader(s.socket, min(int64(length), largestAnswer)))
	if err == nil && len(content) < int(length) {
		err = io.ErrUnexpectedEOF
	}
	return content, err
}

func (s *saslStream) Write(p []byte) (_ int, err error) {
	if !s.sasl.Protects() {
		return len(p), s.send(nil, p)
	}
	for part := range slices.Chunk(p, s.sasl.WrapLimit()) {
		if part, err = s.sasl.Wrap(part); err == nil {
			err = s.send(nil, part)
		}
		if err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

func (s *saslStream) Read(p []byte) (n int, err error) {
	for len(s.unread) == 0 {
		if s.unread, err = s.receive(); err == nil && s.sasl.Protects() {
			s.unread, err = s.sasl.Unwrap(s.unread)
		}
		if err != nil {
			return 0, err
		}
	}
	n = copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}
