// Package encryption holds the keys of --encryption-keys, and encrypts with them.
//
// A key is an age identity. A backup is an ordinary age file, so the age command reads it.
// Stored values are many and small, and age would spend a key exchange on each, so they
// are encrypted with AES-256-GCM under keys that HKDF derives from the identity.
//
// Of Berth it imports only problem and value/text.
package encryption

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"io"

	"filippo.io/age"
)

const (
	// idLength is how much of the public key names a key.
	idLength  = 20
	keyBytes  = 32
	saltBytes = 24
)

// Key is one key. The nil Key stands for no encryption, where a method says so.
type Key struct {
	id        string
	identity  age.Identity
	recipient age.Recipient
	// Each purpose has a secret of its own.
	values, names []byte
}

func newKey(identity age.Identity, recipient age.Recipient, private, public string) (*Key, error) {
	values, valuesErr := hkdf.Key(sha256.New, []byte(private), nil, "berth stored values", keyBytes)
	names, namesErr := hkdf.Key(sha256.New, []byte(private), nil, "berth chunk names", keyBytes)
	key := &Key{id: public[:idLength], identity: identity, recipient: recipient, values: values, names: names}
	return key, errors.Join(valuesErr, namesErr)
}

// ID is the start of the public key, and no secret. That of the nil Key is empty.
func (k *Key) ID() string {
	if k == nil {
		return ""
	}
	return k.id
}

// Seal encrypts plain, and binds it to context, which Open must be given again.
// The nil Key returns plain.
func (k *Key) Seal(plain, context []byte) ([]byte, error) {
	if k == nil {
		return plain, nil
	}
	salt := make([]byte, saltBytes)
	_, _ = rand.Read(salt) // It never fails.
	aead, err := k.aead(salt)
	if err != nil {
		return nil, err
	}
	return aead.Seal(salt, nil, plain, context), nil
}

// Open undoes Seal, and fails if sealed or context was altered. The nil Key returns sealed.
func (k *Key) Open(sealed, context []byte) ([]byte, error) {
	if k == nil {
		return sealed, nil
	}
	if len(sealed) < saltBytes {
		return nil, io.ErrUnexpectedEOF
	}
	aead, err := k.aead(sealed[:saltBytes])
	if err != nil {
		return nil, err
	}
	return aead.Open(nil, nil, sealed[saltBytes:], context)
}

// aead gives each value a key of its own. With random nonces one GCM key is safe for only
// 2^32 values, which a busy store could reach.
func (k *Key) aead(salt []byte) (cipher.AEAD, error) {
	key, err := hkdf.Expand(sha256.New, k.values, string(salt), keyBytes)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// Digest names data in a way that only a holder of the key can check a guess against.
// The nil Key returns its SHA-256.
func (k *Key) Digest(data []byte) []byte {
	hash := sha256.New()
	if k != nil {
		hash = hmac.New(sha256.New, k.names)
	}
	hash.Write(data)
	return hash.Sum(nil)
}

// EncryptFile returns a writer of an age file, which is whole once it is closed.
func (k *Key) EncryptFile(w io.Writer) (io.WriteCloser, error) { return age.Encrypt(w, k.recipient) }
