package kerberos

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/crypto/etype"
	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/types"
)

const (
	headerBytes = 16

	fromServer = 1
	sealed     = 2
	serversKey = 4

	// Encryption adds a random block and a checksum of 12 to 24 bytes.
	shortestSealed = 16 + 24
	mostOverhead   = 2*headerBytes + shortestSealed
)

var errDamaged = errors.New("a message from the server is damaged, or out of order")

// tokens makes and checks the wrap tokens of RFC 4121. The library's can neither be encrypted nor numbered.
//
//	header  05 04 | flags | FF | extra count (2) | rotation (2) | sequence number (8)
//	signed  header | message | checksum(message | header with both counts zero)
//	sealed  header | encrypt(message | filler | header with no rotation)
//
// The extra count is the length of the checksum or of the filler. What follows the header may be rotated to the right.
type tokens struct {
	key          types.EncryptionKey
	isServersKey bool
	cipher       etype.EType
	// sent and received are the next sequence numbers.
	sent, received uint64
}

func (t *tokens) chooseCipher() (err error) {
	switch t.key.KeyType {
	case etypeID.AES128_CTS_HMAC_SHA1_96, etypeID.AES256_CTS_HMAC_SHA1_96,
		etypeID.AES128_CTS_HMAC_SHA256_128, etypeID.AES256_CTS_HMAC_SHA384_192:
		t.cipher, err = crypto.GetEtype(t.key.KeyType)
		return err
	}
	return fmt.Errorf("the session's key is of the encryption type %d, and Keel supports only AES: "+
		"give the service's principal an AES key", t.key.KeyType)
}

func (t *tokens) wrap(message []byte, seal bool) ([]byte, error) {
	header := binary.BigEndian.AppendUint64([]byte{5, 4, 0, 0xff, 0, 0, 0, 0}, t.sent)
	t.sent++
	if t.isServersKey {
		header[2] |= serversKey
	}
	if seal {
		header[2] |= sealed
		plain := slices.Concat(message, header)
		_, body, err := t.cipher.EncryptMessage(t.key.KeyValue, plain, keyusage.GSSAPI_INITIATOR_SEAL)
		return append(header, body...), err
	}
	sum, err := t.cipher.GetChecksumHash(t.key.KeyValue, slices.Concat(message, header), keyusage.GSSAPI_INITIATOR_SEAL)
	binary.BigEndian.PutUint16(header[4:], uint16(len(sum)))
	return slices.Concat(header, message, sum), err
}

func (t *tokens) unwrap(token []byte, mustBeSealed bool) ([]byte, error) {
	if len(token) <= headerBytes || token[0] != 5 || token[1] != 4 || token[2]&fromServer == 0 ||
		binary.BigEndian.Uint64(token[8:]) != t.received {
		return nil, errDamaged
	}
	t.received++
	header, body := slices.Clone(token[:headerBytes]), token[headerBytes:]
	extra := int(binary.BigEndian.Uint16(header[4:]))
	rotation := int(binary.BigEndian.Uint16(header[6:])) % len(body)
	body = slices.Concat(body[rotation:], body[:rotation])
	clear(header[6:8])
	if header[2]&sealed != 0 {
		return t.unseal(header, body, extra)
	}
	if mustBeSealed || extra > len(body) {
		return nil, errDamaged
	}
	clear(header[4:6])
	message, sum := body[:len(body)-extra], body[len(body)-extra:]
	if !t.cipher.VerifyChecksum(t.key.KeyValue, slices.Concat(message, header), sum, keyusage.GSSAPI_ACCEPTOR_SEAL) {
		return nil, errDamaged
	}
	return message, nil
}

func (t *tokens) unseal(header, body []byte, filler int) ([]byte, error) {
	if len(body) < shortestSealed {
		return nil, errDamaged
	}
	plain, err := t.cipher.DecryptMessage(t.key.KeyValue, body, keyusage.GSSAPI_ACCEPTOR_SEAL)
	if err != nil || len(plain) < filler+headerBytes || !bytes.HasSuffix(plain, header) {
		return nil, errDamaged
	}
	return plain[:len(plain)-filler-headerBytes], nil
}
