package function

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"hash"
	"hash/crc32"
	"unsafe"

	"github.com/keel/keel/types"
)

func digestScalars() []Scalar {
	s, b := types.String, types.Binary
	return []Scalar{
		define("md5(binary): the MD5 digest, in hexadecimal.", fixed(digesting(md5.New), s, b)),
		define("sha1(binary): the SHA-1 digest, in hexadecimal.", fixed(digesting(sha1.New), s, b), "sha"),
		define("sha2(binary, bits): the SHA-2 digest of 224, 256, 384 or 512 bits, in hexadecimal. 0 means 256.",
			fixed(perWorker(sha2), s, b, types.Int)),
		define("crc32(binary): the CRC-32 checksum.",
			fixed(pure1(func(s string) int64 { return int64(crc32.ChecksumIEEE(bytesOf(s))) }), types.Long, b)),
	}
}

// bytesOf returns the memory of a string, for a function that only reads it.
func bytesOf(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

func appendDigest(text []byte, h hash.Hash, s string) []byte {
	h.Reset()
	h.Write(bytesOf(s))
	sum := h.Sum(text)
	return append(text, hex.AppendEncode(sum, sum[len(text):])[len(sum):]...)
}

func digesting(newHash func() hash.Hash) Bound {
	return perWorker(func() Bound {
		h := newHash()
		spell := func(text []byte, s string) ([]byte, error) { return appendDigest(text, h, s), nil }
		return spelling1(orFail, spell).infallible()
	})
}

func sha2() Bound {
	hashes := map[int32]hash.Hash{
		0: sha256.New(), 224: sha256.New224(), 256: sha256.New(), 384: sha512.New384(), 512: sha512.New(),
	}
	return spelling2(orNull, func(text []byte, s string, bits int32) ([]byte, error) {
		if h, ok := hashes[bits]; ok {
			return appendDigest(text, h, s), nil
		}
		return nil, errNull
	})
}
