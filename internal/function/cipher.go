package function

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"strings"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/types"
)

func cipherScalars() []Scalar {
	none := []byte{}
	return []Scalar{
		define("aes_encrypt(x, key[, mode[, padding[, iv[, aad]]]]): x encrypted in the mode 'GCM' (the default), "+
			"'CBC' or 'ECB', after the iv, which is random unless given.",
			defaulting(2, bindCipher, "GCM", "DEFAULT", none, none)),
		define("aes_decrypt(x, key[, mode[, padding[, aad]]]): the inverse of aes_encrypt.",
			defaulting(2, bindCipher, "GCM", "DEFAULT", none)),
		define("try_aes_decrypt(x, key[, mode[, padding[, aad]]]): aes_decrypt, or null if that fails.",
			defaulting(2, bindCipher, "GCM", "DEFAULT", none)),
	}
}

// No message shows an argument, which may be a secret.
var (
	errKeyLength  = fault.New("INVALID_PARAMETER_VALUE.AES_KEY_LENGTH", "an AES key has 16, 24 or 32 bytes")
	errCipherMode = fault.New("UNSUPPORTED_FEATURE.AES_MODE",
		"the modes are GCM with the padding NONE, and CBC and ECB with PKCS; only GCM takes an aad")
	errIVLength = fault.New("INVALID_PARAMETER_VALUE.AES_IV_LENGTH",
		"an iv has 12 bytes for GCM and 16 for CBC, and ECB takes none")
	errDecryption = fault.New("INVALID_PARAMETER_VALUE.AES_CRYPTO_ERROR",
		"the value was not encrypted with this key and mode; try_aes_decrypt gives null instead")
)

var cipherModes = map[string]struct {
	padding string
	ivBytes int
}{"GCM": {"NONE", 12}, "CBC": {"PKCS", aes.BlockSize}, "ECB": {"PKCS", 0}}

func bindCipher(c Call) (Bound, error) {
	b := types.Binary
	p := c.policy()
	encrypts := c.Name == "aes_encrypt"
	bound := p.bound(func(out vec, args []vec) error {
		return p.eachText(out, args, func(text []byte, row int) ([]byte, error) {
			arg := func(i int) string { return vector.Values[string](args[i])[row] }
			block, err := aes.NewCipher(bytesOf(arg(1)))
			if err != nil {
				return nil, errKeyLength
			}
			use := aesUse{block, strings.ToUpper(arg(2)), bytesOf(arg(len(args) - 1))}
			mode, ok := cipherModes[use.mode]
			padding := strings.ToUpper(arg(3))
			if !ok || padding != "DEFAULT" && padding != mode.padding || use.mode != "GCM" && len(use.aad) > 0 {
				return nil, errCipherMode
			}
			if encrypts {
				return use.encrypt(text, bytesOf(arg(0)), []byte(arg(4)))
			}
			return use.decrypt(text, bytesOf(arg(0)))
		})
	})
	// Folding a constant would give all rows one iv.
	bound.Positional = encrypts
	return c.signature(bound, b, c.given(b, b, types.String, types.String, b, b)...)
}

type aesUse struct {
	block cipher.Block
	mode  string
	aad   []byte
}

func (u aesUse) encrypt(text, plain, iv []byte) ([]byte, error) {
	size := cipherModes[u.mode].ivBytes
	if len(iv) == 0 {
		iv = make([]byte, size)
		_, _ = rand.Read(iv) // it never fails
	} else if len(iv) != size {
		return nil, errIVLength
	}
	text = append(text, iv...)
	if u.mode == "GCM" {
		gcm, err := cipher.NewGCM(u.block)
		if err != nil {
			return nil, err
		}
		return gcm.Seal(text, iv, plain, u.aad), nil
	}
	padding := aes.BlockSize - len(plain)%aes.BlockSize
	text = append(append(text, plain...), bytes.Repeat([]byte{byte(padding)}, padding)...)
	u.eachBlock(text[len(iv):], iv, cipher.NewCBCEncrypter, u.block.Encrypt)
	return text, nil
}

func (u aesUse) decrypt(text, sealed []byte) ([]byte, error) {
	size := cipherModes[u.mode].ivBytes
	if len(sealed) < size+aes.BlockSize {
		return nil, errDecryption
	}
	iv, sealed := sealed[:size], sealed[size:]
	if u.mode == "GCM" {
		gcm, err := cipher.NewGCM(u.block)
		if err != nil {
			return nil, err
		}
		if text, err = gcm.Open(text, iv, sealed, u.aad); err != nil {
			return nil, errDecryption
		}
		return text, nil
	}
	if len(sealed)%aes.BlockSize != 0 {
		return nil, errDecryption
	}
	text = append(text, sealed...)
	u.eachBlock(text, iv, cipher.NewCBCDecrypter, u.block.Decrypt)
	last := text[len(text)-1:]
	text, isPadded := bytes.CutSuffix(text, bytes.Repeat(last, int(last[0])))
	if !isPadded || last[0] == 0 || last[0] > aes.BlockSize {
		return nil, errDecryption
	}
	return text, nil
}

// eachBlock converts whole blocks in place.
func (u aesUse) eachBlock(
	data, iv []byte, chained func(cipher.Block, []byte) cipher.BlockMode, single func(dst, src []byte),
) {
	if u.mode == "CBC" {
		chained(u.block, iv).CryptBlocks(data, data)
		return
	}
	for ; len(data) > 0; data = data[aes.BlockSize:] {
		single(data, data)
	}
}
