package keystore

import (
	"bytes"
	"crypto/cipher"
	"crypto/des"
	"crypto/md5"
	"crypto/sha1"
	"encoding/asn1"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"unicode/utf16"
)

// ErrNoAlias reports a store that lacks the alias.
var ErrNoAlias = errors.New("no such alias")

var errDamaged = errors.New("its entry is not one that `hadoop credential` writes")

// Secret returns what `hadoop credential create` stored under an alias in a JCEKS file.
//
// An entry is a serialised Java object that seals another. Only the byte arrays within them matter, and those
// are found by their markers. The digest has been checked by then, so they are as Java wrote them.
func Secret(store []byte, password, alias string) ([]byte, error) {
	if !bytes.HasPrefix(store, []byte{0xCE, 0xCE, 0xCE, 0xCE}) || len(store) < 12+sha1.Size {
		return nil, errors.New("it is not a JCEKS file")
	}
	body := store[:len(store)-sha1.Size]
	signed, _ := binary.Append(nil, binary.BigEndian, utf16.Encode([]rune(password)))
	if sha1.Sum(slices.Concat(signed, []byte("Mighty Aphrodite"), body)) != [sha1.Size]byte(store[len(body):]) {
		return nil, errors.New("it is damaged, or its password is wrong: set HADOOP_CREDSTORE_PASSWORD")
	}
	const secretKeyEntry = 3
	alias = strings.ToLower(alias)
	_, entry, found := bytes.Cut(body, append(binary.BigEndian.AppendUint16([]byte{0, 0, 0, secretKeyEntry}, uint16(len(alias))), alias...))
	if !found {
		return nil, ErrNoAlias
	}
	parameters, rest := firstByteArray(entry)
	// The second array refers back to the first one's class, in 6 bytes.
	sealed, _ := byteArray(rest[min(6, len(rest)):])
	key, err := unseal(sealed, parameters, password)
	if err != nil {
		return nil, err
	}
	if secret, _ := firstByteArray(key); secret != nil {
		return secret, nil
	}
	return nil, errDamaged
}

// byteArrayClass describes byte[], and comes before the first one in a stream.
const byteArrayClass = "\x75\x72\x00\x02[B\xac\xf3\x17\xf8\x06\x08\x54\xe0\x02\x00\x00\x78\x70"

func firstByteArray(stream []byte) (array, rest []byte) {
	_, rest, _ = bytes.Cut(stream, []byte(byteArrayClass))
	return byteArray(rest)
}

func byteArray(stream []byte) (array, rest []byte) {
	if len(stream) < 4 || int64(binary.BigEndian.Uint32(stream)) > int64(len(stream)-4) {
		return nil, nil
	}
	end := 4 + binary.BigEndian.Uint32(stream)
	return stream[4:end], stream[end:]
}

// unseal undoes Java's PBEWithMD5AndTripleDES.
func unseal(sealed, encodedParameters []byte, password string) ([]byte, error) {
	var p struct {
		Salt       []byte
		Iterations int
	}
	const maxIterations = 5_000_000 // Java's own limit
	if _, err := asn1.Unmarshal(encodedParameters, &p); err != nil || len(p.Salt) != 8 || p.Iterations > maxIterations || len(sealed)%des.BlockSize != 0 {
		return nil, errDamaged
	}
	// Each half of the salt is stretched into half of the key and the initial vector.
	var derived []byte
	for half := range slices.Chunk(p.Salt, 4) {
		for range p.Iterations {
			digest := md5.Sum(append(half[:len(half):len(half)], password...))
			half = digest[:]
		}
		derived = append(derived, half...)
	}
	if len(derived) != 32 {
		return nil, errDamaged
	}
	block, err := des.NewTripleDESCipher(derived[:24])
	if err != nil {
		return nil, err
	}
	plain := make([]byte, len(sealed))
	cipher.NewCBCDecrypter(block, derived[24:]).CryptBlocks(plain, sealed)
	return plain, nil
}
